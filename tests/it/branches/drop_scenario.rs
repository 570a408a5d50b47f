use super::*;
use crate::fix::{EMPTY, HEAD, POUR, SPEC};

fn with_empty() -> Project {
    Project::new().file(SPEC, &format!("{HEAD}{BOIL}{EMPTY}\n{POUR}")).committed()
}

#[test]
fn a_dropped_scenario_passes_is_not_copied_back_and_goes() {
    for entry in [BOIL.to_owned(), format!("{BOIL}{EMPTY}")] {
        let project = with_empty().file(&delta_of("c"), &modified(&entry));
        for _ in 0..2 {
            project.run("drop-scenario c Empty").exits(0);
        }
        let expected =
            format!("## Dropped Scenarios\n\n- \"Empty\" of \"Boil\"\n\n{}", modified(BOIL));
        assert_eq!(project.read(&delta_of("c")), expected);
        project.run("rename spec=kettle from=Boil to=Heat").exits(0);
        assert_eq!(
            project.report("check --unsafe-fixes --fail-on note", 0)["writes"],
            serde_json::json!([])
        );
        project.run("archive c").exits(0);
        assert!(!project.read(SPEC).contains("Empty"));
    }
}

#[test]
fn only_that_scenario_is_excused() {
    let entry = BOIL.replace("Hot", "Ready").replace("the light", "the lamp");
    let project = with_empty().file(&delta_of("c"), &modified(&entry));
    project.run("drop-scenario c Hot").exits(0);
    project.run("check").exits(1).prints("lacks 1 scenario of the spec: `Empty`");
    project.run("check --unsafe-fixes").exits(0);
    assert!(!project.read(&delta_of("c")).contains("Scenario: Hot"));
    project.run("drop-scenario c Emty").exits(3).says("did you mean `Empty`?");
    project.edit(&delta_of("c"), "stays cold", "stays off");
    project.run("drop-scenario c Empty").exits(3).says("would be lost");
}

#[test]
fn one_that_came_after_the_entry_stays_out_of_the_merge() {
    for also in ["100", "95"] {
        let project = repository().file(&delta_of("c"), &boil("twice", "once")).committed();
        archive(&project, "more", &modified(&format!("{}{EMPTY}", BOIL.replace("100", also))));
        project.run("drop-scenario c Empty").exits(0);
        project.run("check").exits(i32::from(also == "95"));
        project.run("check --fix").exits(0);
        project.run("archive c").exits(0);
        assert_eq!(
            project.read(SPEC),
            format!("{HEAD}{}\n{POUR}", BOIL.replace("100", also).replace("twice", "once"))
        );
    }
}
