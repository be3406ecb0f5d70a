//! Settings that cannot work are named.

use muster_mediator::{Backend, Config, engine::DropReason};

fn addresses(listen: &[&str], advertise: &[&str]) -> Config {
    Config {
        listen: listen.iter().map(|text| text.parse().unwrap()).collect(),
        advertise: advertise.iter().map(|text| text.parse().unwrap()).collect(),
        ..Config::default()
    }
}

fn observing(observe: &[&str]) -> Config {
    Config { observe: observe.iter().map(|text| text.parse().unwrap()).collect(), ..Config::default() }
}

#[test]
fn each_bad_setting_names_its_key() {
    assert_eq!(Config::default().validate(), Ok(()));
    assert_eq!(addresses(&["0.0.0.0:1", "[::]:1"], &["2001:db8::1", "192.0.2.1"]).validate(), Ok(()));
    assert_eq!(observing(&["127.0.0.1:7702", "127.0.0.2:7701", "[::1]:0"]).validate(), Ok(()));
    let cases = [
        ("listen", addresses(&[], &[])),
        ("listen", addresses(&["127.0.0.1:1", "[::ffff:127.0.0.2]:1"], &[])),
        ("listen", addresses(&["224.0.0.1:1"], &[])),
        ("advertise", addresses(&["0.0.0.0:1", "[::]:1"], &["192.0.2.1"])),
        ("advertise", addresses(&["0.0.0.0:1"], &["0.0.0.0"])),
        ("advertise", addresses(&["0.0.0.0:1"], &["192.0.2.1", "192.0.2.2"])),
        ("advertise", addresses(&["127.0.0.1:1"], &["2001:db8::1"])),
        ("observe", observing(&["127.0.0.1:7701"])),
        ("observe", observing(&["127.0.0.1:1", "127.0.0.1:1"])),
        ("observe", observing(&["224.0.0.1:1"])),
        ("observe", observing(&["[::]:1"])),
        ("observe", observing(&["127.0.0.1:0"; 9])),
        ("max_routes", Config { max_routes: 0, ..Config::default() }),
        ("max_routes", Config { max_routes: 9_000_000, ..Config::default() }),
        ("workers", Config { workers: Some(0), ..Config::default() }),
        ("workers", Config { workers: Some(257), ..Config::default() }),
        ("receive_buffers", Config { receive_buffers: 0, ..Config::default() }),
        ("latency_budget_us", Config { latency_budget_us: 2001, ..Config::default() }),
        ("max_sessions", Config { max_sessions: 0, ..Config::default() }),
        ("max_attempts", Config { max_attempts: 0, ..Config::default() }),
    ];
    for (key, config) in cases {
        assert_eq!(config.validate().map_err(|error| error.key), Err(key), "{config:?}");
    }
}

#[test]
fn a_backend_is_read_in_any_letter_case() {
    assert_eq!(" IO_Uring\r\n".parse(), Ok(Backend::IoUring));
    assert!("epoll".parse::<Backend>().unwrap_err().to_string().contains("auto, io_uring or mmsg"));
}

#[test]
fn the_manual_lists_every_drop_reason() {
    let manual = include_str!("../../../docs/mediator.md");
    for reason in DropReason::ALL {
        assert!(manual.contains(&format!("| `{}` |", reason.as_str())), "{reason:?}");
    }
}
