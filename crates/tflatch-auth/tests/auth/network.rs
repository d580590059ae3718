//! Retries, time limits, proxies and what a server says back.

use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tflatch_auth::vault::select;
use tflatch_auth::{Block, Cause, Error, Machine, Session, aws};

use crate::mock::{Mock, Reply, reply};
use crate::{token, with};

fn issued() -> Reply {
    reply(200, json!({"data": {"token": "issued"}}))
}

fn at(address: &str, machine: Machine) -> Machine {
    with(
        machine,
        &[("VAULT_ADDR", address), ("VAULT_TOKEN", "planted/secret")],
    )
}

fn failure(machine: Machine, limit: Duration) -> Error {
    let credential = select(&Block::default(), &machine).credential.unwrap();
    credential
        .engine_token("p", None, &Session::new(machine, limit))
        .unwrap_err()
}

#[test]
fn throttling_and_server_errors_are_retried() {
    let calls = AtomicUsize::new(0);
    let mock = Mock::new(move |_| match calls.fetch_add(1, Ordering::Relaxed) {
        0 => reply(429, "").header("retry-after", "0"),
        1 => reply(503, ""),
        2 => reply(400, "<Code>Throttling</Code>").header("retry-after", "0"),
        _ => issued(),
    });
    assert_eq!(
        token(
            "vault --path p",
            &at("https://vault.test", mock.machine(&[]))
        )
        .unwrap()["token"],
        "issued"
    );
    assert_eq!(mock.requests().len(), 4);
}

#[test]
fn retries_end_at_the_time_limit_or_after_six_attempts() {
    for (pause, attempts) in [("3600", 1), ("0", 6)] {
        let mock = Mock::new(move |_| reply(503, "").header("retry-after", pause));
        assert_eq!(
            failure(at("https://vault.test", mock.machine(&[])), crate::LIMIT).cause(),
            Cause::Unavailable
        );
        assert_eq!(mock.requests().len(), attempts);
    }
}

#[test]
fn a_server_that_never_answers_meets_the_time_limit() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let machine = at(
        &format!("http://{}", silent.local_addr().unwrap()),
        crate::machine(&[]),
    );
    assert_eq!(
        failure(machine, Duration::from_millis(100)).cause(),
        Cause::Unreachable
    );
}

#[cfg(unix)]
#[test]
fn a_helper_that_never_ends_meets_the_time_limit() {
    let machine = crate::machine(&[("PATH", "/usr/bin:/bin")]).with_file(
        "/home/.aws/config",
        "[default]\ncredential_process = exec sleep 600",
    );
    let credential = aws::select(&Block::default(), aws::Reader::Backend, &machine)
        .credential
        .unwrap();
    let error = credential
        .keys(&Session::new(machine, Duration::from_millis(100)))
        .unwrap_err();
    assert!(
        error.to_string().ends_with("did not finish in time"),
        "{error}"
    );
}

#[test]
fn a_socks_proxy_carries_the_request() {
    let mock = Mock::new(|_| issued());
    let machine = at(
        "https://vault.test",
        mock.machine(&[("HTTPS_PROXY", &format!("socks5://{}", mock.address))]),
    );
    assert_eq!(
        token("vault --path p", &machine).unwrap()["token"],
        "issued"
    );
}

#[test]
fn a_redirect_is_not_followed() {
    let mock = Mock::new(|_| reply(307, "").header("location", "https://elsewhere.test/"));
    assert_eq!(
        failure(at("https://vault.test", mock.machine(&[])), crate::LIMIT).cause(),
        Cause::BadReply
    );
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn an_untrusted_server_is_sent_nothing() {
    let mock = Mock::new(|_| issued());
    let machine = at(
        "https://vault.test",
        mock.machine(&[("SSL_CERT_FILE", "/nonexistent")]),
    );
    assert_eq!(failure(machine, crate::LIMIT).cause(), Cause::Tls);
    assert!(mock.requests().is_empty());
}

#[test]
fn a_secret_that_the_server_repeats_is_not_shown() {
    let mock = Mock::new(|request| {
        reply(
            400,
            json!({"errors": [format!("bad {0} or {1}\u{1b}[2J", request.header("x-vault-token"), "planted%2Fsecret")]}),
        )
    });
    let error = failure(at("https://vault.test", mock.machine(&[])), crate::LIMIT);
    assert_eq!(
        error.to_string(),
        "asking for p: vault.test answered 400 Bad Request: bad [secret] or [secret][2J"
    );
}

#[test]
fn plain_http_is_forwarded_and_not_tunnelled() {
    let mock = Mock::new(|_| issued());
    token(
        "vault --path p",
        &at("http://vault.test:8200", mock.machine(&[])),
    )
    .unwrap();
    assert!(
        mock.requests()[0]
            .url
            .ends_with("http://vault.test:8200/v1/p")
    );
}

#[test]
fn an_error_page_that_is_not_utf_8_keeps_its_reason() {
    let mock = Mock::new(|_| {
        let mut page = reply(400, "");
        page.body = b"{\"errors\": [\"acc\xe8s interdit\"]}".to_vec();
        page
    });
    let error = failure(at("https://vault.test", mock.machine(&[])), crate::LIMIT);
    assert!(
        error.to_string().ends_with("acc\u{fffd}s interdit"),
        "{error}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_helper_that_times_out_is_ended_with_its_children() {
    let folder = tempfile::tempdir().unwrap();
    // The shell exits at once, and leaves a child that holds its output open.
    let machine = crate::machine(&[("PATH", "/usr/bin:/bin")])
        .in_directory(folder.path())
        .with_file(
            "/home/.aws/config",
            "[default]\ncredential_process = sleep 60 & echo $! > pid",
        );
    let credential = aws::select(&Block::default(), aws::Reader::Backend, &machine)
        .credential
        .unwrap();
    let error = credential
        .keys(&Session::new(machine, Duration::from_secs(3)))
        .unwrap_err();
    assert_eq!(error.cause(), Cause::Helper);
    let pid = std::fs::read_to_string(folder.path().join("pid")).unwrap();
    let has_ended = (0..200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        tflatch_os::start_time(pid.trim().parse().unwrap()).is_none()
    });
    assert!(has_ended);
}

#[test]
fn a_reply_may_start_with_a_byte_order_mark() {
    let mock = Mock::new(|_| reply(200, "\u{feff}{\"data\": {\"token\": \"issued\"}}"));
    let machine = at("https://vault.test", mock.machine(&[]));
    assert_eq!(
        token("vault --path p", &machine).unwrap()["token"],
        "issued"
    );
}
