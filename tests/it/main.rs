//! Tests that run the `specloom` program. They need no network, key or Node.
// Some imports and helpers serve only the tests that need Unix or Linux.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]
#![allow(clippy::unwrap_used)]

mod adr;
mod agent_set_up;
mod agents;
mod answers;
mod apply;
mod architecture;
mod archive;
mod ask;
mod baseline;
mod branches;
mod bundled;
mod ci_formats;
mod coding_agents;
mod commands;
mod compatibility;
mod compile_errors;
mod context;
mod docs;
mod drafting;
mod effects;
mod examples;
mod explain;
mod faults;
mod fence;
mod finding_details;
mod fix;
mod fs_tools;
mod generates;
mod git_tools;
mod history;
mod hooks;
mod http;
mod incremental;
mod isolation;
mod language;
mod life_of_a_change;
#[cfg(unix)]
mod limits;
mod log;
mod loops;
mod lsp;
mod mcp;
mod mcp_client_files;
mod mcp_connections;
#[cfg(unix)]
mod mcp_import;
mod mcp_remote;
mod mcp_serving;
mod model_choice;
mod model_steps;
mod monorepo;
mod only_new;
mod openspec;
mod ordinary_files;
mod project_model;
mod providers;
mod remembering;
mod scheduler;
mod serve;
mod set_up;
mod sharding;
mod shell;
mod short_commands;
mod site;
mod snapshots;
mod staged;
mod support;
mod systems;
#[cfg(unix)]
mod terminal;
mod trace;
mod tracked_answers;
mod watch;
mod watch_spending;
mod workflow_tests;
mod writes;

#[test]
fn every_test_file_is_listed_above() {
    let listed = include_str!("main.rs");
    for entry in std::fs::read_dir(support::repository().join("tests/it")).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
        assert!(name == "main" || listed.contains(&format!("mod {name};")), "{name} never runs");
    }
}
