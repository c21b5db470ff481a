//! Backups, metrics, logs, the audit trail, erasure, and a disk without room.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::app::{App, BINARY, job_path, launch, token_in};
use crate::caller::Caller;
use crate::tables::{NEW_PENGUINS, PENGUINS, generate, noise};

fn holds(app: &App, text: &str) -> bool {
    let files = ["db", "db-wal"].map(|extension| {
        std::fs::read(app.database().with_extension(extension)).unwrap_or_default()
    });
    files.iter().any(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some())
}

#[tokio::test]
async fn a_backup_made_under_load_restores_whole() {
    let mut app = App::start();
    let ana = app.add_user("ana").await;
    ana.upload("penguins", PENGUINS).await;
    let model = ana.train_species("species", json!({})).await;
    ana.put("/v1/models/species/aliases/production").await.expect(200);
    let (answer, long) =
        (ana.predict(&model, NEW_PENGUINS).await, ana.start_endless_fit("long").await);
    let mut backup =
        Command::new(BINARY).current_dir(&app.home).args(["backup", "copy.db"]).spawn().unwrap();
    while backup.try_wait().unwrap().is_none() {
        ana.upload("meanwhile", PENGUINS).await;
    }
    assert!(backup.wait().unwrap().success());
    ana.upload("later", PENGUINS).await;
    assert!(app.command(&["backup", "copy.db"]).unwrap_err().contains("exists"));

    app.stop("KILL");
    assert!(app.command(&["restore", "copy.db"]).unwrap_err().contains("has a database"));
    std::fs::remove_dir_all(app.database().parent().unwrap()).unwrap();
    std::fs::write(app.home.path().join("junk.db"), PENGUINS).unwrap();
    assert!(app.command(&["restore", "junk.db"]).unwrap_err().contains("not a database"));
    app.command(&["restore", "copy.db"]).unwrap();
    app.resume();
    let ana = app.with_token(&ana.token.into());
    assert_eq!(ana.post("/v1/models/species@production/predict", NEW_PENGUINS).await.json, answer);
    ana.get("/v1/datasets/later").await.refused(404, &[]);
    for id in ana.listed("/v1/datasets", "id").await.as_array().unwrap() {
        let rows = ana
            .get(&format!("/v1/datasets/{}/rows?offset=343", id.as_str().unwrap()))
            .await
            .expect(200);
        assert_eq!(rows["rows"].as_array().unwrap().len(), 1);
    }
    ana.await_progress(&long).await;
}

#[tokio::test]
async fn deleted_rows_are_gone_from_the_file_and_tokens_were_never_in_it() {
    let app = App::with_penguins().await;
    let ana = app.add_user("ana").await;
    let file = |word: &str, rows| {
        generate("x,note", rows, |row, random| format!("{},{word}{}", noise(random), row % 500))
    };
    for (word, rows) in [("tiny-secret", 3), ("large-secret", 300_000)] {
        ana.upload("rows", file(word, rows)).await;
        app.upload("after", PENGUINS).await;
        assert!(holds(&app, word));
        ana.delete("/v1/datasets/rows").await.expect(204);
        assert!(!holds(&app, word));
    }
    ana.upload("rows", file("last-secret", 2000)).await;
    ana.train(json!({"dataset": "rows", "algorithm": "knn", "target": "x", "features": ["note"]}))
        .await;
    assert!(!holds(&app, &ana.token[3..]) && !holds(&app, &app.token[3..]));
    app.delete("/v1/users/ana").await.expect(204);
    assert!(!holds(&app, "last-secret"));
}

#[tokio::test]
async fn a_write_without_room_fails_clearly_and_the_service_recovers() {
    let app = App::with_penguins().await;
    let model = app.train_species("species", json!({})).await;
    let limit_files_to = |size: &str| {
        let limit = Command::new("prlimit")
            .args([format!("--pid={}", app.pid()), format!("--fsize={size}:")])
            .status();
        assert!(limit.unwrap().success());
    };
    limit_files_to("0");
    assert_eq!(
        app.post("/v1/datasets", PENGUINS).await.refused(507, &["disk is full"])["code"],
        "storage_full"
    );
    app.post("/v1/tokens", json!({"scope": "read"})).await.refused(507, &["disk is full"]);
    app.predict(&model, NEW_PENGUINS).await;
    assert_eq!(app.listed("/v1/datasets", "name").await, json!(["penguins"]));
    limit_files_to("unlimited");
    app.upload("penguins", PENGUINS).await;
    assert_eq!(app.train_species("species", json!({})).await["version"], 2);
}

#[tokio::test]
async fn the_audit_trail_outlives_what_it_speaks_of() {
    let app = App::start();
    let ana = app.add_user("ana").await;
    let dataset = ana.upload("penguins", PENGUINS).await;
    ana.share("datasets/penguins", "everyone").await;
    ana.delete("/v1/datasets/penguins/shares/everyone").await.expect(204);
    ana.post("/v1/datasets", "").await.refused(422, &[]);
    ana.delete("/v1/datasets/penguins").await.expect(204);
    assert_eq!(
        ana.listed("/v1/audit", "action").await,
        json!(["delete", "unshare", "share", "create"])
    );
    let entry = &ana.get("/v1/audit?action=share").await.json["items"][0];
    assert_eq!(
        json!([entry["target"], entry["name"], entry["detail"]]),
        json!([dataset["id"], "penguins@1", "everyone"])
    );
    assert_eq!(entry["token"], ana.get("/v1/me").await.json["token"]["id"]);
    app.delete("/v1/users/ana").await.expect(204);
    assert_eq!(
        app.listed("/v1/audit", "user").await,
        json!(["admin", "ana", "ana", "ana", "ana", "admin"])
    );
    assert_eq!(app.listed("/v1/audit?user=admin", "name").await, json!(["ana", "ana"]));
}

#[tokio::test]
async fn metrics_count_requests_jobs_and_storage() {
    let app = App::with_flags(&["--max-running=1"]);
    app.upload("penguins", PENGUINS).await;
    app.train_species("species", json!({})).await;
    app.await_progress(&app.start_endless_fit("long").await).await;
    app.get(&job_path(&app.start_endless_fit("queued").await, "")).await.expect(200);
    for name in ["species", "species", "none"] {
        app.post(&format!("/v1/models/{name}/predict"), NEW_PENGUINS).await;
    }
    let text = app.add_token(json!({"scope": "read"})).await.get("/metrics").await.text;
    let storage = format!("storage_used_bytes {}", app.get("/v1/me").await.json["user"]["storage"]);
    let lines = [
        r#"requests_total{method="POST",route="/v1/models/{reference}/predict",status="200"} 2"#,
        r#"requests_total{method="POST",route="/v1/models/{reference}/predict",status="404"} 1"#,
        r#"job_seconds_count{outcome="succeeded"} 1"#,
        "jobs_queued 1",
        "jobs_running 1",
        "models 3",
        &storage,
    ];
    for line in lines {
        assert!(text.contains(&format!("\ntrainyard_{line}\n")), "{line} is not in {text}");
    }
}

#[tokio::test]
async fn json_logs_name_the_user_and_hold_no_token() {
    let home = tempfile::tempdir().unwrap();
    let log = std::fs::File::create(home.path().join("log")).unwrap();
    let mut command = Command::new(BINARY);
    let (mut server, address) = launch(
        command
            .current_dir(&home)
            .args(["--log-format", "json"])
            .env("RUST_LOG", "debug")
            .stderr(Stdio::from(log)),
    );
    let admin = Caller::new(
        address,
        token_in(&std::fs::read_to_string(home.path().join("trainyard-data/admin-auth")).unwrap()),
    );
    let ana = admin.add_user("ana").await;
    ana.upload("penguins", PENGUINS).await;
    let mistakes = [
        ana.delete(&format!("/v1/tokens/{}", ana.token)).await.status,
        ana.get(&format!("/v1/me?token={}", ana.token)).await.status,
    ];
    server.kill().unwrap();
    server.wait().unwrap();
    let text = std::fs::read_to_string(home.path().join("log")).unwrap();
    assert!(
        mistakes == [404, 422]
            && !text.contains(&ana.token[3..])
            && !text.contains(&admin.token[3..])
    );
    let lines =
        Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert!(
        lines.iter().any(|line| line["status"] == 201
            && line["span"]["user"] == "ana"
            && line["span"]["path"] == "/v1/datasets"),
        "{text}"
    );
}
