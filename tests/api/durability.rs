use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;
use sqlx::{Connection, SqliteConnection};

use crate::app::{App, BINARY, job_path, path};
use crate::tables::{PENGUINS, generate, noise};

async fn open(app: &App) -> SqliteConnection {
    SqliteConnection::connect(app.database().to_str().unwrap()).await.unwrap()
}

fn failure_to_start(app: &App) -> String {
    let output = Command::new(BINARY)
        .current_dir(&app.home)
        .args(["--listen", "127.0.0.1:0"])
        .output()
        .unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn unfinished_jobs_run_again_and_the_third_crash_fails_the_one_that_ran() {
    let mut app = App::with_flags(&["--max-running", "1"]);
    let dataset = app.upload("penguins", PENGUINS).await;
    let request = json!({"dataset": "penguins", "algorithm": "linear", "target": "species"});
    let first = app.train(request.clone()).await;
    let long = app.start_endless_fit("long").await;
    let queued = app.post("/v1/models", request).await.expect(202);
    let evaluation = app.post(&path(&first, "/evaluations"), PENGUINS).await.expect(202);
    for attempt in 1..=3 {
        app.await_progress(&long).await;
        assert_eq!(app.job_of(&long).await["attempts"], attempt);
        app.crash_and_restart();
    }
    let job = app.job_of(&long).await;
    assert_eq!(json!([job["status"], job["error"]["code"]]), json!(["failed", "interrupted"]));
    assert_eq!(app.get(&path(&queued, "?wait=600")).await.json["metrics"], first["metrics"]);
    assert_eq!(app.get(&job_path(&evaluation, "?wait=600")).await.json["status"], "succeeded");
    assert_eq!(app.get("/v1/datasets/penguins").await.json, dataset);
}

#[tokio::test]
async fn sigterm_ends_streams_and_costs_no_attempt() {
    let mut app = App::with_penguins().await;
    let long = app.start_endless_fit("long").await;
    app.await_progress(&long).await;
    let stream =
        app.request(reqwest::Method::GET, &job_path(&long, "/events")).send().await.unwrap();
    assert!(app.stop("TERM").success());
    assert!(!stream.text().await.unwrap().contains("event: end"));
    app.resume();
    app.await_progress(&long).await;
    assert_eq!(app.job_of(&long).await["attempts"], 1);
}

#[tokio::test]
async fn what_was_deleted_or_half_written_gives_its_space_back() {
    let mut app = App::start();
    app.upload(
        "large",
        generate("x,y", 150_000, |_, random| format!("{},{}", noise(random), noise(random))),
    )
    .await;
    app.stop("TERM");
    let half_written = "INSERT INTO blobs VALUES ('half', FALSE, 1, 2000000); INSERT INTO chunks VALUES ('half', 0, zeroblob(2000000))";
    let mut database = open(&app).await;
    sqlx::raw_sql(half_written).execute(&mut database).await.unwrap();
    database.close().await.unwrap();
    let size = |app: &App| app.database().metadata().unwrap().len();
    assert!(size(&app) > 4_000_000);

    app.resume();
    assert_eq!(
        app.get("/v1/datasets/large/rows?offset=149999").await.json["rows"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    app.delete("/v1/datasets/large").await.expect(204);
    for _ in 0..600 {
        if size(&app) < 1_000_000 {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    panic!("the file still has {} bytes", size(&app));
}

#[tokio::test]
async fn the_data_directory_is_private_and_has_one_server() {
    let app = App::with_penguins().await;
    let directory = app.database().parent().unwrap().to_owned();
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([directory])
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    assert!(failure_to_start(&app).contains("another trainyard"));
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused_untouched() {
    let mut app = App::with_penguins().await;
    app.stop("TERM");
    let future = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', TRUE, x'', 0)";
    let mut database = open(&app).await;
    sqlx::raw_sql(future).execute(&mut database).await.unwrap();
    database.close().await.unwrap();
    let before = std::fs::read(app.database()).unwrap();
    assert!(failure_to_start(&app).contains("newer release"));
    assert!(std::fs::read(app.database()).unwrap() == before);
}
