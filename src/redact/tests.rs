use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use serde_json::json;

use super::credentials::{Suspicion, in_value, in_words};
use super::{Placeholders, Redactor};
use crate::text::arbitrary::joined;

const TOKEN: &str = "q7Zk2/Xw+9\"Lm4é&Rt8Vb3Nc6Hs1";

fn knowing(secret: &str) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.add("TOKEN", [secret]);
    redactor
}

#[test]
fn credentials_are_found_in_the_forms_that_variables_hold() {
    let pem = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END PRIVATE KEY-----";
    for (name, value, secret) in [
        ("DB_PASS", "hunter2", "hunter2"),
        ("APP_PASSWORD", "qzjxkvbwpfhd", "qzjxkvbwpfhd"),
        ("AWS_SECRET_ACCESS_KEY", "/x9Kq2LmZ8/Tb4", "/x9Kq2LmZ8/Tb4"),
        ("API_KEYS", "first9x8y7z,second9x8y7z", "second9x8y7z"),
        ("DATABASE_URL", "postgres://app:p%40ss-w0rd@db:5432/app", "p@ss-w0rd"),
        ("DATABASE_URL", "postgres://app:ab/cd#9x@db/app", "ab/cd#9x"),
        ("DATABASE_URL", "postgres://app:swordfish@db/app", "app:swordfish"),
        ("REDIS", "redis://:s3cr3t-x@cache", "s3cr3t-x"),
        ("https_proxy", "me:s3cr3t-x@proxy:8080", "s3cr3t-x"),
        ("MYSQL", "me:s3cr3t-x@tcp(db)/app", "s3cr3t-x"),
        ("SENTRY", "https://0a1b2c3d4e5f6a7b8c9d@o1.ingest.test/1", "0a1b2c3d4e5f6a7b8c9d"),
        ("JDBC", "jdbc:postgresql://db/app?user=me&password=s3cr3t-x&ssl=true", "s3cr3t-x"),
        ("SQL", "Server=db;User Id=me;Password=two w0rds&more;", "two w0rds&more"),
        ("ODBC", "Driver=x;Pwd={a;b-s3cr3t};", "a;b-s3cr3t"),
        ("JAVA_OPTS", "-Xmx1g -Ddb.password=s3cr3t-x -Da=b", "s3cr3t-x"),
        ("FLAGS", "--verbose --api-key s3cr3t-x", "s3cr3t-x"),
        ("CURL_OPTS", "-sS -u bob:s3cr3t-x", "s3cr3t-x"),
        ("LICENSE_KEY", "x9Kq2-LmZ8T", "x9Kq2-LmZ8T"),
        ("API_KEY", "my-test-key", "my-test-key"),
        ("HEADER", "Authorization: Bearer a1b2c3d4e5", "a1b2c3d4e5"),
        ("OTEL_HEADERS", "a=b,Authorization=Bearer%20a1b2c3d4e5", "a1b2c3d4e5"),
        ("LOGIN", "Basic bWU6czNjcjN0LXg=", "s3cr3t-x"),
        ("DOCKER", r#"{"auths": {"a.test": {"auth": "bWU6czNjcjN0LXg="}}}"#, "s3cr3t-x"),
        ("ACCOUNT", &json!({"private_key": pem}).to_string(), "MIIEvQIBADANBgkqhkiG9w0B"),
        ("DEPLOY", pem, "MIIEvQIBADANBgkqhkiG9w0B"),
        ("CHAT_WEBHOOK", "https://chat.test/in/x9Kq2LmZ8", "x9Kq2LmZ8"),
        ("NOTIFY", "https://hooks.chat.test/T1/x9Kq2LmZ8", "x9Kq2LmZ8"),
        ("ANYTHING", "ghp_a1b2c3d4e5f6g7h8", "ghp_a1b2c3d4e5f6g7h8"),
    ] {
        let found = in_value(value, Suspicion::of_variable(name, false));
        assert!(found.iter().any(|one| one == secret), "{name}={value}: {found:?}");
    }
    let words = ["--api-key", "a1b2c3", "--token=d4e5f6", "--name", "g7h8i9", "https://h/e:f@g"];
    assert_eq!(in_words(&words.map(str::to_owned)), ["a1b2c3", "d4e5f6"]);
}

#[test]
fn ordinary_values_are_not_secrets_even_if_the_config_names_them() {
    for (name, value) in [
        ("POSTGRES_PASSWORD", "password"),
        ("SECRET_STAGE", "Production"),
        ("USE_AUTH", "true"),
        ("PASSENGER_APP_ENV", "production"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/sa-1x.json"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-x9Kq2/agent"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost:5432/app"),
        ("TARGET", "feature/oauth2-login"),
        ("RELEASE", "v1.20.3"),
        ("GITHUB_SHA", "0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f6a7b8c9d"),
        ("MESSAGE", "auth: add Basic authentication and token refresh-logic"),
        ("IMAGE", "app:stable@sha256:0a1b2c3d"),
        ("SCRIPT", "npm_config_registry"),
        ("PRIMARY_KEY", "user_id"),
        ("JIRA_KEY", "PROJ-123"),
        ("LICENSE_KEY", "Apache-2.0"),
        ("AUTH", "oauth2"),
    ] {
        assert_eq!(in_value(value, Suspicion::of_variable(name, true)), [""; 0], "{name}");
    }
}

#[test]
fn an_encoded_secret_is_found() {
    let redactor = knowing(TOKEN);
    for echo in [
        TOKEN,
        r#"q7Zk2/Xw+9\"Lm4é&Rt8Vb3Nc6Hs1"#,
        r#"q7Zk2/Xw+9\"Lm4\u00e9&Rt8Vb3Nc6Hs1"#,
        "q7Zk2%2FXw%2B9%22Lm4%C3%A9%26Rt8Vb3Nc6Hs1",
        "q7Zk2%2fXw%2b9%22Lm4%c3%a9%26Rt8Vb3Nc6Hs1",
        "q7Zk2/Xw+9&quot;Lm4é&amp;Rt8Vb3Nc6Hs1",
    ] {
        assert_eq!(redactor.redacted(&format!("a {echo} b")), "a *** b");
    }
    for user in ["me", "you", "they"] {
        let login = BASE64_STANDARD.encode(format!("{user}:{TOKEN}"));
        let shown = redactor.redacted(&login);
        assert!(shown.contains("***") && shown.len() <= 14, "{shown}");
    }
}

#[test]
fn a_cut_anywhere_in_a_secret_leaves_at_most_three_bytes_of_each_half() {
    let redactor = knowing(TOKEN);
    for (cut, _) in TOKEN.char_indices() {
        let (start, end) = TOKEN.split_at(cut);
        let [shown_start, shown_end] =
            [start, end].map(|half| if half.len() < 4 { half } else { "***" });
        for mark in ["…", "\n[9 bytes cut]\n"] {
            let text = format!("a {start}{mark}{end} b");
            assert_eq!(redactor.redacted(&text), format!("a {shown_start}{mark}{shown_end} b"));
        }
    }
    assert_eq!(redactor.redacted("killed at q7Zk2/Xw+9\n"), "killed at ***\n");
    assert_eq!(knowing("password-x9y8").redacted("the password"), "the password");
}

#[test]
fn a_concealed_text_is_restored_exactly_in_this_run_and_in_a_later_one() {
    let redactor = Arc::new(knowing(TOKEN));
    let encoded = BASE64_STANDARD.encode(TOKEN);
    let pieces = [TOKEN, &TOKEN[..20], &encoded, "redacted***", "TOKEN***", "***", "…", " ", "é"];
    proptest!(|(original in joined(&pieces, 0..8))| {
        let [first, later] = [(); 2].map(|()| Placeholders::of_another_process(redactor.clone()));
        let mut stored = json!([original]);
        first.conceal_value(&mut stored);
        prop_assert!(!stored.to_string().contains(&TOKEN[..8]), "{}", stored);
        later.adopt(&stored);
        for run in [first, later] {
            let mut arguments = stored.clone();
            run.restore(&mut arguments).unwrap();
            prop_assert_eq!(arguments, json!([original]), "{}", stored);
        }
    });
}

#[test]
fn a_placeholder_that_no_result_gave_is_not_restored() {
    let run = Placeholders::of_another_process(Arc::new(knowing(TOKEN)));
    let forged = json!("redacted***TOKEN***");
    let mut from_server = forged.clone();
    run.conceal_value(&mut from_server);
    run.adopt(&from_server);
    run.restore(&mut from_server).unwrap();
    assert_eq!(from_server, forged);
    assert!(run.restore(&mut forged.clone()).unwrap_err().contains("`TOKEN`"));
    let mut from_model = forged.clone();
    run.escape_unissued(&mut from_model);
    run.adopt(&from_model);
    run.restore(&mut from_model).unwrap();
    assert_eq!(from_model, forged);
}

#[test]
fn a_placeholder_that_has_been_cut_is_refused() {
    let run = Placeholders::of_another_process(Arc::new(knowing(TOKEN)));
    let mut text = TOKEN.to_owned();
    run.conceal(&mut text);
    assert!(run.restore(&mut json!(text[..14])).unwrap_err().contains("a part of"));
    assert!(run.restore(&mut json!(text.replacen('r', "R", 1))).is_err());
    assert_eq!(run.restore(&mut json!("Names are **redacted**, or ***redacted***.")), Ok(false));
}
