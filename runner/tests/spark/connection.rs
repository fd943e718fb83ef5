//! Servers that are absent, die or fall silent, and tokens.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{Client, address, project};
use crate::support::{Sandbox, assert_mentions, model_statuses};

const TOKEN: &str = "s3cr3t-t0ken";

enum Relay {
    Pass,
    Swallow,
    HangUp,
}

/// The address of a proxy to the server. `inspect` sees what either side sends, and may change it.
fn proxy(inspect: impl Fn(&mut [u8]) -> Relay + Send + Sync + 'static) -> String {
    let (listener, inspect) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(inspect));
    let own = format!("sc://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(address().trim_start_matches("sc://")).unwrap();
            for (from, to) in [
                (client.try_clone().unwrap(), server.try_clone().unwrap()),
                (server, client),
            ] {
                let inspect = inspect.clone();
                thread::spawn(move || relay(from, to, inspect.as_ref()));
            }
        }
    });
    own
}

fn relay(mut from: TcpStream, mut to: TcpStream, inspect: &impl Fn(&mut [u8]) -> Relay) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let _ = match inspect(&mut buffer[..length]) {
            Relay::Pass => to.write_all(&buffer[..length]),
            Relay::Swallow => Ok(()),
            Relay::HangUp => from.shutdown(Shutdown::Both),
        };
    }
}

/// The address of a proxy to the server, which passes on nothing once `trigger` has gone through
/// it.
fn failing_proxy(trigger: &'static str, hangs_up: bool) -> String {
    let failed = AtomicBool::new(false);
    proxy(move |bytes| {
        let fires = String::from_utf8_lossy(bytes).contains(trigger);
        match (failed.fetch_or(fires, Ordering::SeqCst), hangs_up) {
            (false, _) => Relay::Pass,
            (true, false) => Relay::Swallow,
            (true, true) => Relay::HangUp,
        }
    })
}

#[test]
fn an_absent_server_is_an_error_that_keeps_the_token_to_itself() {
    let closed = format!(
        "sc://{}",
        TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
    );
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["check", "t", "-c", "unique(id)", "--engine", &closed]);
    let output = command
        .env("SPARK_CONNECT_AUTHENTICATE_TOKEN", TOKEN)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_mentions(&text, &[&closed, "cannot be reached"]);
    assert!(!text.contains(TOKEN));
}

#[test]
fn a_token_in_the_address_is_refused_and_not_repeated() {
    let server = address();
    let with_password = server.replace("//", &format!("//me:{TOKEN}@"));
    for engine in [
        format!("{server}/;token={TOKEN}"),
        format!("{server};TOKEN={TOKEN}"),
        with_password,
    ] {
        let text = Sandbox::new().text(&["check", "t", "-c", "unique(id)", "--engine", &engine], 2);
        assert_mentions(&text, &["SPARK_CONNECT_AUTHENTICATE_TOKEN"]);
        assert!(!text.contains(TOKEN), "{text}");
    }
}

#[test]
fn a_request_for_tls_is_never_met_in_the_clear() {
    for (value, cause) in [
        ("yes", "must be true or false"),
        ("true", "cannot be reached"),
    ] {
        let engine = format!("{}/;use_ssl={value}", address());
        assert_mentions(
            &Sandbox::new().text(&["check", "t", "-c", "unique(id)", "--engine", &engine], 2),
            &[cause],
        );
    }
}

/// `make test-spark` has the server end a stream after 30 seconds, and not after its usual two
/// minutes.
#[test]
fn a_statement_may_outlast_the_server_s_limit_on_a_stream() {
    let client = Client::new();
    client.clear("slow");
    let query =
        "SELECT id, reflect('java.lang.Thread', 'sleep', 35000L) AS waited FROM range(0, 1, 1, 1)";
    project(&[("slow/t", query)]).text(&["run"], 0);
    assert_eq!(client.sql("SELECT id FROM slow.t"), ["0"]);
}

#[test]
fn the_settings_hold_for_a_named_user() {
    Client::new().clear("named");
    let sandbox = project(&[(
        "named/t",
        "-- @constraint: like(s, $%)\nSELECT '${spark.sql.ansi.enabled}' AS s",
    )]);
    sandbox.text(
        &["run", "--engine", &format!("{}/;user_id=ann", address())],
        0,
    );
}

#[test]
fn a_server_that_is_lost_leaves_whole_versions_and_later_runs_tidy_up() {
    let client = Client::new();
    client.clear("lost");
    let sandbox = project(&[]);
    let run = |version: u32, engine: &str, code: i32| {
        sandbox.model(
            "lost/t",
            &format!("-- @constraint: compare(v, <, 987654)\nSELECT {version} AS v"),
        );
        let text = sandbox.text(&["run", "--engine", engine], code);
        assert!(
            code == 0 || text.contains(&format!("the Spark server {engine} ")),
            "{text}"
        );
        assert_eq!(
            text.contains("may or may not be published"),
            version == 3,
            "{text}"
        );
        client.sql("SELECT v FROM lost.t").concat()
    };
    assert_eq!(run(1, &address(), 0), "1");
    // Only the check's query holds its bound.
    assert_eq!(run(2, &failing_proxy("987654", true), 2), "1");
    // The view moves, but the answer never comes.
    assert_eq!(run(3, &failing_proxy("ALTER VIEW", false), 2), "3");
    assert_eq!(run(4, &address(), 0), "4");
    assert_eq!(client.objects("lost"), 3);
}

#[test]
fn a_server_that_is_lost_between_a_table_and_its_quarantine_loses_no_row() {
    let client = Client::new();
    client.clear("between");
    let sandbox = project(&[]);
    let run = |id: u32, engine: &str, code: i32| {
        let rules = "-- @kind: append\n-- @quarantine: not_null(n)\n-- @quarantine_limit: 1";
        let query = format!("SELECT {id} AS id, CAST(NULL AS INT) AS n");
        sandbox.model("between/t", &format!("{rules}\n{query}"));
        sandbox.text(&["run", "--engine", engine], code);
        client.sql("SELECT id FROM between.t__quarantine ORDER BY id")
    };
    run(1, &address(), 0);
    // The table's view moves, and the quarantine's does not.
    let dying = proxy(|bytes| {
        let text = String::from_utf8_lossy(bytes);
        if text.contains("ALTER VIEW") && text.contains("kind=quarantine") {
            Relay::HangUp
        } else {
            Relay::Pass
        }
    });
    assert_eq!(run(2, &dying, 2), ["1"]);
    assert_eq!(run(3, &address(), 0), ["1", "2", "3"]);
}

#[test]
fn a_connection_that_drops_once_is_not_taken_for_a_refusal() {
    let client = Client::new();
    client.clear("dropped");
    let (view_has_moved, has_dropped) = (AtomicBool::new(false), AtomicBool::new(false));
    let sandbox = project(&[("dropped/t", "SELECT 1 AS v")]);
    sandbox.text(&["run"], 0);
    let engine = proxy(move |bytes| {
        let moves_view = String::from_utf8_lossy(bytes).contains("ALTER VIEW");
        let drops = view_has_moved.fetch_or(moves_view, Ordering::SeqCst)
            && !has_dropped.swap(true, Ordering::SeqCst);
        if drops { Relay::HangUp } else { Relay::Pass }
    });
    assert_mentions(
        &sandbox.text(&["run", "--engine", &engine], 2),
        &["may or may not be published"],
    );
    assert_eq!(client.sql("SELECT v FROM dropped.t"), ["1"]);
}

#[test]
fn a_fatal_jvm_error_fails_its_model_and_the_session_goes_on() {
    let client = Client::new();
    client.clear("fatal");
    // The driver folds this constant, and Java's matcher overflows its stack.
    let overflows = "SELECT repeat('ab', 500000) RLIKE '^(a|b)*$' AS v";
    let report = project(&[("fatal/a", overflows), ("fatal/b", "SELECT 1 AS v")]).json(&["run"], 2);
    assert_mentions(&report.to_string(), &["fatal JVM error"]);
    assert_eq!(
        model_statuses(&report),
        [("fatal.a", "error"), ("fatal.b", "passed")].into()
    );
    assert_eq!(client.sql("SELECT v FROM fatal.b"), ["1"]);
}

#[test]
fn statements_name_the_client() {
    Client::new().clear("agent");
    let sandbox = project(&[("agent/t", "SELECT 'a marker' AS v")]);
    for (parameters, client_type) in [
        ("", "rowgate/"),
        ("/;user_agent=nightly-load", "nightly-load spark/"),
    ] {
        let statements = Arc::new(Mutex::new(Vec::new()));
        let seen = statements.clone();
        let engine = proxy(move |bytes| {
            let text = String::from_utf8_lossy(bytes);
            if text.contains("a marker") {
                seen.lock().unwrap().push(text.into_owned());
            }
            Relay::Pass
        });
        sandbox.text(&["run", "--engine", &format!("{engine}{parameters}")], 0);
        assert_mentions(&statements.lock().unwrap().concat(), &[client_type]);
    }
}

#[test]
fn a_batch_with_a_wrong_row_count_or_offset_is_an_error() {
    Client::new().clear("damaged");
    let sandbox = project(&[("damaged/t", "-- @constraint: not_null(v)\nSELECT 1 AS v")]);
    // In protobuf, a batch's row count comes just before its Arrow stream, and its offset just
    // after.
    let row_count = r"(?s-u)\x08(\x01)\x12..\xff{4}";
    let start_offset = r"(?s-u)\xff{4}\x00{4}\x18(\x00)";
    for (field, cause) in [
        (row_count, "should have 2 rows and has 1"),
        (start_offset, "starts at row 1"),
    ] {
        let field = regex::bytes::Regex::new(field).unwrap();
        let engine = proxy(move |bytes| {
            if let Some(at) = field
                .captures(bytes)
                .map(|found| found.get(1).unwrap().start())
            {
                bytes[at] += 1;
            }
            Relay::Pass
        });
        assert_mentions(
            &sandbox.text(&["run", "--engine", &engine], 2),
            &["damaged result", cause],
        );
    }
}
