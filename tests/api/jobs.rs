use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{App, each, job_path, number, path, send};
use crate::tables::{NEW_PENGUINS, PENGUINS};

fn quick_fit() -> Value {
    json!({"dataset": "penguins", "algorithm": "mlp", "target": "species", "params": {"epochs": 5}})
}

fn data_of(stream: &str) -> Value {
    stream
        .lines()
        .filter_map(|line| line.strip_prefix("data: "))
        .map(|data| serde_json::from_str::<Value>(data).unwrap())
        .collect()
}

#[tokio::test]
async fn a_job_is_acknowledged_and_then_waited_for() {
    let app = App::with_penguins().await;
    let reply = app.post("/v1/models", quick_fit()).await;
    assert_eq!(reply.headers["location"], path(&reply.json, ""));
    let model = reply.expect(202);
    let job = app.get(&job_path(&model, "?wait=1e9")).await.expect(200);
    assert_eq!(
        json!([job["status"], job["progress"], job["attempts"], job["model"]]),
        json!(["succeeded", 1.0, 1, model["id"]])
    );
    assert!(job["started_at"].as_str().unwrap() <= job["finished_at"].as_str().unwrap());
    app.post(&job_path(&model, "/cancel"), "").await.refused(409, &["already succeeded"]);
}

#[tokio::test]
async fn the_learning_curve_streams_and_replays() {
    let app = App::with_penguins().await;
    let model = app.post("/v1/models", quick_fit()).await.expect(202);
    let stream = app.get(&job_path(&model, "/events")).await;
    assert_eq!(stream.headers["content-type"], "text/event-stream");
    let events = data_of(&stream.text);
    assert_eq!(each(&events, "step"), json!([1, 2, 3, 4, 5, null]));
    assert!(number(&events[4]["loss"]) < number(&events[0]["loss"]));
    assert!(stream.text.contains("event: end\n") && events[5]["status"] == "succeeded");

    let rest =
        send(app.request(Method::GET, &job_path(&model, "/events")).header("last-event-id", "3"))
            .await;
    assert_eq!(data_of(&rest.text), json!(events.as_array().unwrap()[3..]));
}

#[tokio::test]
async fn a_long_fit_holds_back_nothing_but_its_dataset() {
    let app = App::with_penguins().await;
    let long = app.start_endless_fit("long").await;
    app.await_progress(&long).await;
    app.train(quick_fit()).await;
    let job = app.get(&job_path(&long, "?wait=0.05")).await.expect(200);
    assert!(
        job["status"] == "running"
            && number(&job["progress"]) > 0.0
            && number(&job["progress"]) < 1.0
    );
    assert_eq!(
        each(&app.get("/v1/jobs?status=running").await.json["items"], "id"),
        json!([long["job"]])
    );
    app.post("/v1/models/long/predict", NEW_PENGUINS).await.refused(409, &["`running`", "wait=60"]);
    app.delete("/v1/datasets/penguins").await.refused(409, &[long["job"].as_str().unwrap()]);
    app.post(&job_path(&long, "/cancel"), "").await.expect(200);
    app.delete("/v1/datasets/penguins").await.expect(204);
}

#[tokio::test]
async fn a_model_deleted_during_its_fit_stays_deleted() {
    let app = App::with_flags(&["--max-running", "1"]);
    app.upload("penguins", PENGUINS).await;
    let long = app.start_endless_fit("long").await;
    app.await_progress(&long).await;
    assert_eq!(app.post("/v1/models?wait=0.05", quick_fit()).await.expect(202)["status"], "queued");
    app.delete("/v1/models/long").await.expect(204);
    app.train(quick_fit()).await;
    app.get("/v1/models/long").await.refused(404, &[]);
    assert_eq!(app.job_of(&long).await["status"], "cancelled");
}

#[tokio::test]
async fn a_job_cancelled_in_the_queue_never_starts() {
    let mut app = App::with_flags(&["--max-running", "1"]);
    app.upload("penguins", PENGUINS).await;
    let (first, second) =
        (app.start_endless_fit("first").await, app.start_endless_fit("second").await);
    for model in [&second, &second, &first] {
        assert_eq!(
            app.post(&job_path(model, "/cancel"), "").await.expect(200)["status"],
            "cancelled"
        );
    }
    app.crash_and_restart();
    app.train(quick_fit()).await;
    let job = app.job_of(&second).await;
    assert_eq!(
        json!([job["status"], job["attempts"], job["started_at"]]),
        json!(["cancelled", 0, null])
    );
}

#[tokio::test]
async fn hanging_up_does_not_cancel() {
    let app = App::with_flags(&["--max-running", "1"]);
    app.upload("penguins", PENGUINS).await;
    let long = app.start_endless_fit("long").await;
    let second_job = async { while app.get("/v1/jobs").await.json["items"][1].is_null() {} };
    tokio::select! {
        reply = app.try_train(quick_fit()) => panic!("the queue is blocked, yet: {}", reply.text),
        () = second_job => {}
    }
    app.post(&job_path(&long, "/cancel"), "").await.expect(200);
    let model = &app.get("/v1/models").await.json["items"][0];
    assert_eq!(app.get(&path(model, "?wait=600")).await.json["status"], "succeeded");
}
