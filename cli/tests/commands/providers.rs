//! Where secrets come from, and who gets which.

use std::{fs, net::TcpListener};

use muster_load::service::Process;

use crate::{
    calls::{edit, initialised, manage, outcome, read},
    rig::{assert_says, muster},
};

const OF_API: [&str; 5] = ["HOOK_KEY", "OPERATOR_KEY", "SUBJECT_KEY", "TICKET_SEED", "TOKEN_KEY"];

fn secret_variables(pid: &serde_json::Value) -> Vec<String> {
    let all = fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
    let names = all.split('\0').filter_map(|entry| entry.strip_prefix("MUSTER_SECRET_")?.split('=').next());
    let mut names: Vec<_> = names.map(str::to_owned).collect();
    names.sort();
    names
}

#[test]
fn up_gives_each_role_only_its_own_variables() {
    let dir = initialised();
    edit(dir.path(), "provider = \"file\"", "provider = \"env\"");
    fs::remove_dir_all(dir.path().join("secrets")).unwrap();
    let missing = ["muster.toml:", "secrets.provider", "MUSTER_SECRET_GRANT_KEY", "set that variable"];
    assert_says(&manage(dir.path(), "check").unwrap_err(), &missing);
    assert_says(&manage(dir.path(), "keys rotate").unwrap_err(), &["secrets.provider", "only the file"]);

    let receiver = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", receiver.local_addr().unwrap());
    let webhook = format!("[[tenant.webhook]]\nname = \"w\"\nurl = {url:?}\nsecret = \"hook-key\"\n");
    fs::write(dir.path().join("muster.toml"), read(dir.path(), "muster.toml") + &webhook).unwrap();
    let (mut command, key) = (muster(&["up", "--json", "--dir=."]), "5a".repeat(32));
    for name in OF_API.into_iter().chain(["UNUSED"]) {
        command.env(format!("MUSTER_SECRET_{name}"), &key);
    }
    command.env("MUSTER_SECRET_HOOK_KEY", format!("whsec_{key}"));
    command.env("MUSTER_SECRET_GRANT_KEY", format!("{key}, {}", "6b".repeat(32)));
    let mut up = Process::spawn(command.current_dir(&dir)).unwrap();
    let pids = &up.event("ready").unwrap()["pids"];
    assert_eq!(secret_variables(&pids["api"]), OF_API);
    assert_eq!(secret_variables(&pids["gateway"]), [""; 0]);
    assert_eq!(secret_variables(&pids["mediator"]), ["GRANT_KEY"]);
    assert!(!read(dir.path(), "credentials.env").contains(&key));
    up.stop().unwrap();
}

#[test]
fn systemd_credentials_are_read_from_the_folder_that_it_names() {
    let (dir, credentials) = (initialised(), tempfile::tempdir().unwrap());
    edit(dir.path(), "provider = \"file\"", "provider = \"systemd\"");
    assert_says(&manage(dir.path(), "check").unwrap_err(), &["CREDENTIALS_DIRECTORY", "LoadCredential="]);

    fs::copy(dir.path().join("secrets/grant-key"), credentials.path().join("grant-key")).unwrap();
    let role = |name| {
        let mut command = muster(&[name, "--json", "--config=muster.toml"]);
        command.current_dir(&dir).env("CREDENTIALS_DIRECTORY", credentials.path());
        command
    };
    Process::spawn(&mut role("mediator")).unwrap().event("ready").unwrap();
    assert_says(&outcome(&mut role("api")).unwrap_err(), &["secrets.provider", "LoadCredential=ticket-seed"]);
}
