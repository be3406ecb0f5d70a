//! Tenants and keys are added and removed by command, and the file stays as its author left it.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink},
    thread,
};

use serde_json::json;

use crate::{
    calls::{admits_guests, browses, edit, http, initialised, manage, read},
    rig::{self, assert_says, text},
};

#[test]
fn a_new_tenant_and_its_scoped_key_work_at_once_until_the_key_is_removed() {
    let service = rig::service();
    manage(service.dir(), "tenant add chess/live --guests").unwrap();
    assert!(admits_guests(&service.api, "chess/live"));
    assert_eq!(manage(service.dir(), "tenant list").unwrap()[1]["name"], "chess/live");

    let key =
        text(&manage(service.dir(), "keys add site --tenant Chess/Live --scopes Browse").unwrap()[0]["key"]);
    assert!(browses(&service.api, &key));
    assert_eq!(http(&service.api, "POST /v1/tokens", &key, r#"{"user_id":"ann"}"#).0, 403);
    let listed = manage(service.dir(), "keys list").unwrap();
    assert_eq!(listed[1]["scopes"], json!(["browse"]));
    assert!(!format!("{listed:?}{}{}", read(service.dir(), "muster.toml"), service.up.log()).contains(&key));

    manage(service.dir(), "keys remove site --tenant chess/live").unwrap();
    assert!(!browses(&service.api, &key) && browses(&service.api, &service.key));
}

#[test]
fn an_operator_key_has_the_rights_that_it_was_given() {
    let service = rig::service();
    let key = text(&manage(service.dir(), "keys add support --operator --read-only").unwrap()[0]["key"]);
    assert_eq!(http(&service.operator, "GET /v1/ops/drain", &key, "").0, 200);
    assert_eq!(http(&service.operator, "PUT /v1/ops/drain", &key, r#"{"seconds":9}"#).0, 403);
    manage(service.dir(), "keys remove support --operator").unwrap();
    assert_eq!(http(&service.operator, "GET /v1/ops/drain", &key, "").0, 401);
}

#[test]
fn an_edit_keeps_comments_line_ends_the_mode_the_owner_and_a_link() {
    let dir = initialised();
    edit(dir.path(), "\" }]", "\" } # the backend's\n]");
    let (link, file) = (dir.path().join("muster.toml"), dir.path().join("real.toml"));
    let before = format!("\u{feff}{}", read(dir.path(), "muster.toml").replace('\n', "\r\n"));
    fs::write(&file, &before).unwrap();
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    // Only root can edit another user's file.
    if nix::unistd::geteuid().is_root() {
        chown(&file, Some(4242), Some(4243)).unwrap();
    }
    let owner = || fs::metadata(&file).map(|file| (file.uid(), file.gid())).unwrap();
    let first_owner = owner();
    fs::remove_file(&link).unwrap();
    symlink(&file, &link).unwrap();

    for args in ["keys add b", "keys remove b", "keys add c --operator", "tenant add a/b", "check"] {
        manage(dir.path(), args).unwrap();
    }
    let after = read(dir.path(), "real.toml");
    assert!(after.starts_with('\u{feff}') && after.contains("a/b") && link.is_symlink(), "{after}");
    assert_eq!(after.matches('\n').count(), after.matches("\r\n").count());
    assert_says(
        &after,
        &before.lines().filter_map(|line| Some(&line[line.find('#')?..])).collect::<Vec<_>>(),
    );
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(owner(), first_owner);
}

#[test]
fn a_refused_edit_changes_nothing() {
    let dir = initialised();
    edit(dir.path(), "# lease_seconds = 30", "lease_seconds = 0");
    let before = read(dir.path(), "muster.toml");
    for (args, says) in [
        ("tenant add chess", "game/environment"),
        ("tenant add Demo/Dev", "exists already"),
        ("tenant add a/b", "api.lease_seconds"),
        ("keys add First", "already"),
        ("keys add a/b", "no name for a key"),
        ("keys add k --tenant no/where", "muster tenant list"),
        ("keys add k --operator --tenants no/where", "muster tenant list"),
        ("keys add k --scopes brows", "`browse`"),
        ("keys remove nobody", "muster keys list"),
    ] {
        assert_says(&manage(dir.path(), args).unwrap_err(), &[says]);
    }
    assert_eq!(manage(dir.path(), "init").unwrap()[0]["created"], false);
    assert_eq!(read(dir.path(), "muster.toml"), before);
}

#[test]
fn edits_at_the_same_time_lose_none() {
    let dir = initialised();
    thread::scope(|scope| {
        for (number, dir) in (0..6).zip([dir.path(); 6]) {
            scope.spawn(move || manage(dir, &format!("keys add k{number}")).unwrap());
        }
    });
    assert_eq!(manage(dir.path(), "tenant list").unwrap()[0]["keys"], 7);
}
