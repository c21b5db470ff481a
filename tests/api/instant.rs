//! `POST /v1/cluster`.

use serde_json::{Value, json};

use crate::app::{App, each};

#[tokio::test]
async fn it_answers_as_a_stored_model_does_and_stores_nothing() {
    let app = App::start();
    let rows = json!([{"x": 1, "k": "a"}, {"x": 2, "k": "a"}, {"x": null, "k": "a"}, {"x": 50, "k": "b"}, {"x": 52, "k": "b"}]);
    let reply = app
        .post("/v1/cluster", json!({"algorithm": "agglomerative", "rows": rows}))
        .await
        .expect(200);
    assert_eq!(
        (each(&reply["clusters"], "size"), &reply["params"]["k"]),
        (json!([3, 2]), &json!(2))
    );
    for list in ["datasets", "models", "jobs"] {
        assert_eq!(app.get(&format!("/v1/{list}")).await.json["items"], json!([]));
    }
    let model = app.fit(rows, json!({"algorithm": "agglomerative", "preprocess": {}})).await;
    let stored = app.assignments(&model, "").await;
    assert!(
        ["predictions", "distance", "outlier"].iter().all(|list| reply[list] == stored[list]),
        "{reply}"
    );
    assert_eq!(reply["details"]["dendrogram"], app.details(&model).await["dendrogram"]);
}

#[tokio::test]
async fn bad_requests_are_named_and_large_ones_sent_to_jobs() {
    let app = App::with_flags(&["--max-cluster-rows=4", "--max-request=1KiB"]);
    let post = async |body: Value| app.post("/v1/cluster", body).await;
    post(json!({"rows": [[1], [2], [3], [4], [5]]}))
        .await
        .refused(422, &["--max-cluster-rows", "/v1/models"]);
    post(json!({"rows": [["x".repeat(5000)]]}))
        .await
        .refused(413, &["--max-cluster-rows", "/v1/models"]);
    post(json!({"algorithm": "mlp", "rows": [[1]]})).await.refused(422, &["`kmeans`"]);
    post(json!({"params": {"k": 3}, "rows": [[1], [1], [2]]})).await.refused(422, &["distinct"]);
    post(json!({"row": [[1]]})).await.refused(422, &["`rows`"]);
    post(json!({"rows": [[1, 2], [1]]})).await.refused(422, &["same length"]);
    post(json!({"rows": []})).await.refused(422, &["at least 1"]);
    post(json!({"rows": [1, 2]})).await.refused(422, &["rows"]);
}

#[tokio::test]
async fn endless_ones_are_stopped_and_hold_back_no_other_request() {
    let app = App::with_flags(&["--max-instant-seconds=2"]);
    let model = app.fit("x,y\n1,2.5\n2,3.5\n", json!({"algorithm": "linear", "target": "y"})).await;
    let params = json!({"width": 100, "epochs": 1_000_000});
    let endless = || {
        app.post("/v1/cluster", json!({"algorithm": "som", "params": params, "rows": [[1], [2]]}))
    };
    let mut all = std::pin::pin!(futures_util::future::join_all((0..20).map(|_| endless())));
    tokio::select! {
        _ = &mut all => panic!("the other request had to wait"),
        _ = app.details(&model) => {}
    }
    for reply in all.await {
        match reply.status {
            429 => reply.refused(429, &["Try again"]),
            _ => reply.refused(422, &["--max-instant-seconds", "/v1/models"]),
        };
    }
    app.post("/v1/cluster", json!({"rows": [[1], [2]]})).await.expect(200);
}
