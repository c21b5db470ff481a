use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::app::{App, job_path, path};
use crate::caller::Caller;
use crate::tables::PENGUINS;

/// Announces an upload of `length` bytes, and returns the first line of the server's answer to that.
fn announce(app: &Caller, length: usize) -> (TcpStream, String) {
    let mut stream = TcpStream::connect(&app.address).unwrap();
    let head = format!(
        "Authorization: Bearer {}\r\nContent-Length: {length}\r\nExpect: 100-continue",
        app.token
    );
    write!(stream, "POST /v1/datasets HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    let mut status = [0; 25];
    stream.read_exact(&mut status).unwrap();
    (stream, String::from_utf8_lossy(&status).into_owned())
}

fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[tokio::test]
async fn each_refusal_names_its_flag() {
    let app = App::with_flags(&[
        "--max-columns=8",
        "--max-classes=3",
        "--max-request=1KiB",
        "--max-fits=5",
        "--max-running=1",
        "--max-queued=1",
    ]);
    app.upload("penguins", PENGUINS).await;
    app.post("/v1/datasets", "a,b,c,d,e,f,g,h,i\n1,2,3,4,5,6,7,8,9")
        .await
        .refused(422, &["--max-columns"]);
    app.try_fit("x,y\n1,a\n2,b\n3,c\n4,d", json!({"algorithm": "knn", "target": "y"}))
        .await
        .refused(422, &["--max-classes"]);
    app.post("/v1/models", " ".repeat(2000)).await.refused(413, &["--max-request"]);
    let request = |params, test| json!({"dataset": "penguins", "algorithm": "mlp", "target": "species", "params": params, "test": test});
    app.try_train(request(json!({}), json!({"folds": 5}))).await.refused(422, &["--max-fits"]);
    app.try_train(request(json!({"hidden": vec![65_536; 32]}), json!({})))
        .await
        .refused(422, &["--max-memory"]);

    app.await_progress(&app.start_endless_fit("running").await).await;
    app.start_endless_fit("queued").await;
    let reply = app.try_train(request(json!({}), json!({}))).await;
    assert!(reply.headers.contains_key("retry-after"));
    reply.refused(429, &["--max-queued"]);
}

#[tokio::test]
async fn a_job_ends_at_the_time_limit() {
    let app = App::with_flags(&["--max-job-seconds=1"]);
    app.upload("penguins", PENGUINS).await;
    let job =
        app.get(&job_path(&app.start_endless_fit("long").await, "?wait=600")).await.expect(200);
    assert_eq!(json!([job["status"], job["error"]["code"]]), json!(["failed", "limit_exceeded"]));
    assert!(job["error"]["detail"].as_str().unwrap().contains("--max-job-seconds"));
}

#[tokio::test]
async fn a_quota_counts_what_each_user_stores() {
    let app = App::with_flags(&["--max-storage=12KiB"]);
    let (ana, ben) = (app.add_user("ana").await, app.add_user("ben").await);
    let storage = async || ana.get("/v1/me").await.expect(200)["user"]["storage"].as_u64().unwrap();
    while ana.post("/v1/datasets?name=penguins", PENGUINS).await.status == 201 {}
    ana.post("/v1/datasets", PENGUINS).await.refused(422, &["12 KiB", "--max-storage"]);
    ben.upload("penguins", PENGUINS).await;
    let large = json!({"dataset": "penguins", "algorithm": "mlp", "target": "species", "params": {"epochs": 1}});
    assert_eq!(
        ana.try_train(large.clone()).await.refused(422, &["quota"])["code"],
        "quota_exceeded"
    );

    let before = storage().await;
    app.patch("/v1/users/ana", json!({"max_storage": 1_000_000})).await.expect(200);
    let model = ana.train(large).await;
    ana.evaluate(&model, PENGUINS, "").await;
    assert!(storage().await > before + 60_000);
    ana.delete(&path(&model, "")).await.expect(204);
    assert_eq!(storage().await, before);
    assert_eq!(
        app.patch("/v1/users/ana", json!({"max_storage": "default"})).await.expect(200)["max_storage"],
        12 * 1024
    );
}

#[tokio::test]
async fn users_take_turns_and_none_fills_every_slot() {
    let app = App::with_flags(&["--max-running=2", "--max-queued=3"]);
    let [ana, ben, eva] =
        [app.add_user("ana").await, app.add_user("ben").await, app.add_user("eva").await];
    for user in [&ana, &ben, &eva] {
        user.upload("penguins", PENGUINS).await;
    }
    let first = ana.start_endless_fit("first").await;
    ana.await_progress(&first).await;
    for _ in 0..3 {
        ana.start_endless_fit("more").await;
    }
    ana.try_train(json!({"dataset": "penguins", "algorithm": "knn", "target": "species"}))
        .await
        .refused(429, &["--max-queued"]);
    ben.train_species("quick", json!({})).await;

    ben.await_progress(&ben.start_endless_fit("long").await).await;
    let waiting = eva.start_endless_fit("waiting").await;
    eva.start_endless_fit("waiting").await;
    assert_eq!(eva.listed("/v1/jobs", "position").await, json!([3, 1]));
    assert_eq!(ana.listed("/v1/jobs", "position").await, json!([5, 4, 2, null]));
    ana.post(&job_path(&first, "/cancel"), "").await.expect(200);
    eva.await_progress(&waiting).await;
    assert_eq!(ana.listed("/v1/jobs?status=running", "id").await, json!([]));
}

#[tokio::test]
async fn each_user_has_large_requests_of_their_own() {
    let app = App::with_flags(&["--max-large-requests=1"]);
    let (ana, _open) = (app.add_user("ana").await, announce(&app, 2 << 20));
    assert!(
        announce(&app, 2 << 20).1.contains("429")
            && announce(&ana, 2 << 20).1.contains("100 Continue")
    );
}

#[test]
fn a_refusal_reaches_a_client_that_sends_its_whole_body_first() {
    let app = App::with_flags(&["--max-upload=1MiB"]);
    let (mut stream, body) = (TcpStream::connect(&app.address).unwrap(), vec![b'1'; 32 << 20]);
    let head = format!("Authorization: Bearer {}\r\nContent-Length: {}", app.token, body.len());
    write!(stream, "POST /v1/datasets HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    stream.write_all(&body).unwrap();
    assert!(rest_of(stream).contains("--max-upload"));
}

#[tokio::test]
async fn a_body_past_a_limit_is_refused_before_it_is_sent() {
    let app = App::with_flags(&["--max-large-requests=1", "--max-memory=1GiB"]);
    assert!(rest_of(announce(&app, 3 << 30).0).contains("--max-upload"));
    assert!(rest_of(announce(&app, 1 << 30).0).contains("--max-memory"));
    let (_held, status) = announce(&app, 2 << 20);
    assert!(status.contains("100 Continue"));
    assert!(announce(&app, 2 << 20).1.contains("429"));
    app.upload("small", PENGUINS).await;
}

#[tokio::test]
async fn a_request_that_stalls_or_breaks_off_leaves_nothing() {
    let app = App::with_flags(&["--idle-timeout=1"]);
    let [stalled, broken] = [(); 2].map(|()| {
        let mut stream = announce(&app, 100).0;
        stream.write_all(b"x,y\n1,2\n").unwrap();
        stream
    });
    let mut headless = TcpStream::connect(&app.address).unwrap();
    headless.write_all(b"GET /healthz HT").unwrap();
    drop(broken);
    assert!(rest_of(stalled).contains("--idle-timeout"));
    assert!(!rest_of(headless).contains("200"));
    assert_eq!(app.get("/v1/datasets").await.json["items"], json!([]));
}

#[tokio::test]
async fn a_job_waits_until_its_memory_is_free() {
    let app = App::with_flags(&["--max-memory=100MiB"]);
    app.upload("penguins", PENGUINS).await;
    let large = |epochs| json!({"dataset": "penguins", "algorithm": "mlp", "target": "species", "params": {"hidden": [900, 900], "epochs": epochs}});
    let first = app.post("/v1/models", large(1_000_000)).await.expect(202);
    app.await_progress(&first).await;
    let second = app.post("/v1/models?wait=0.2", large(1)).await.expect(202);
    assert_eq!(second["status"], "queued");
    // What does fit goes ahead of it.
    app.upload("tall", "x\n".to_owned() + &"1.5\n".repeat(300_000)).await;
    app.train(json!({"dataset": "penguins", "algorithm": "knn", "target": "species"})).await;
    app.delete(&crate::app::path(&first, "")).await.expect(204);
    assert_eq!(app.get(&crate::app::path(&second, "?wait=600")).await.json["status"], "succeeded");
}
