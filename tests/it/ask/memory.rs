//! Threads, notes and ratings.

use super::{ANSWER, answering, prompt};
use crate::support::{Output, Project, Provider, Reply, repository};

const STORE: &str = ".specloom/threads.json";

#[test]
fn threads_carry_on_across_processes_until_they_are_deleted() {
    let (provider, project) = answering(ANSWER);
    project.run("ask --continue Then?").exits(2).says("no thread yet");
    project.run("ask --thread repairs What of damaged tools?").exits(0);
    project.run("ask Who is notified?").exits(0);
    assert!(!prompt(&provider).contains("<conversation>"));
    project.run("ask --continue Then?").exits(0);
    assert!(
        prompt(&provider).contains("<conversation>\nQuestion: Who is notified?\nAnswer: Seven")
    );
    project.run("ask --thread repairs Then?").exits(0);
    let sent = prompt(&provider);
    assert!(sent.contains("Return a tool") && !sent.contains("Who is notified"));

    project.run("answers prune --yes").exits(0);
    project.remove(".specloom/index");
    project.run("ask --list").exits(0).prints("thread repairs").prints("2 turns  Who is notified?");
    project.run("ask --list --continue").exits(0).prints("> What of damaged tools?\nSeven");
    let pack = "tools call context.pack query=notified tokens=4000";
    project.run(&format!("{pack} threads=true")).exits(0).prints("thread 1, turn 1");
    assert!(!project.run(pack).exits(0).stdout.contains("thread 1"));
    project.write(".gitignore", "loans\n");
    assert!(!project.run(&format!("{pack} threads=true")).exits(0).stdout.contains("thread 1"));
    project.run("ask --delete-thread repairs").exits(0);
    project.run("ask --delete-thread repairs").exits(2).says("no thread `repairs`");
    assert!(!project.read(STORE).contains("damaged"));
}

#[test]
fn older_turns_are_summed_up_to_fit() {
    let provider = Provider::new(|asked| match asked.prompt().contains("Summarize that") {
        true => Reply::text("The gist."),
        false => Reply::text("word ".repeat(30)),
    });
    let project = Project::new().config(&provider.config());
    for turn in 1..=7 {
        project.run(&format!("ask --thread t --tokens 400 Q{turn}?")).exits(0);
    }
    let asked = provider.take();
    let summed: Vec<_> =
        asked.iter().filter(|one| one.prompt().contains("Summarize that")).collect();
    assert!(summed.len() == 1 && summed[0].prompt().contains("Q1?"));
    let last = asked.last().unwrap().prompt();
    assert!(
        last.contains("The gist.\n\nQuestion: Q4?")
            && last.contains("Q6?")
            && !last.contains("Q3?")
    );
}

#[test]
fn notes_reach_later_answers_and_none_is_lost_to_another_process() {
    let (provider, project) = answering(ANSWER);
    let several = [1, 2, 3, 4].map(|n| project.spawn(&format!("ask --remember fact{n}")));
    several.into_iter().for_each(|child| drop(Output::of(child).exits(0)));
    project.run("ask --delete-note 2").exits(0);
    project.run("ask --delete-note 2").exits(2).says("no note 2");
    project.run_words(&["ask", "--remember", " "]).exits(2).says("empty");
    project.run("ask --remember x Why?").exits(2).says("cannot be used with");
    project.run("ask Why?").exits(0);
    assert_eq!(prompt(&provider).matches("\">\nfact").count(), 3);
}

#[test]
fn a_rating_moves_sources_for_similar_questions_only() {
    let provider = Provider::new(|_| Reply::text("See b.md:1."));
    let project = ["a.md", "b.md", "c.md"]
        .iter()
        .fold(Project::new().config(&provider.config()), |project, path| {
            project.file(path, "late fees, and gold")
        });
    let order = |question: &str| {
        project.run(&format!("ask --refresh {question}")).exits(0);
        let sent = prompt(&provider);
        sent.split("source=\"").skip(1).map(|rest| &rest[..1]).collect::<String>()
    };
    project.run("ask --good").exits(2).says("no answer to rate");
    assert_eq!(order("What are the late fees?"), "abc");
    project.run("ask --good").exits(0).prints("raised `b.md` for questions like \"");
    assert_eq!((order("late fee"), order("gold")), ("bac".into(), "abc".into()));
    project.run("ask --bad --thread 1").exits(0);
    assert_eq!(order("late fee"), "acb");
}

#[test]
fn the_first_format_is_read_and_any_other_file_is_left_as_it_is() {
    let (provider, project) = answering(ANSWER);
    let stored =
        std::fs::read_to_string(repository().join("tests/fixtures/stored/threads-1.json")).unwrap();
    project.write(STORE, &stored);
    project.run("ask --continue And then?").exits(0);
    let sent = prompt(&provider);
    assert!(
        sent.contains("Members may borrow.\n\nQuestion: How long is a loan?")
            && sent.contains("closes at six")
    );
    for (text, why) in [(r#"{"version": 2}"#, "newer specloom"), (&stored[..90], "is damaged")] {
        project.write(STORE, text);
        project.run("ask --remember x").exits(2).says(why);
        project.run("ask Why?").exits(2).says(why);
        assert_eq!(project.read(STORE), text);
    }
}
