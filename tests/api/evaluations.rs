use serde_json::json;

use crate::app::{App, assert_close, each, path};
use crate::tables::IRIS;

#[tokio::test]
async fn a_label_that_training_never_saw_is_an_error_with_its_own_row() {
    let app = App::start();
    let model = app
        .fit("x,y\n0,a\n9,b\n", json!({"algorithm": "knn", "target": "y", "params": {"k": 1}}))
        .await;
    let reply = app.post(&path(&model, "/evaluations?wait=60"), "x,y\n1,a\n8,b\n8,new\n5,\n").await;
    let location = reply.headers["location"].to_str().unwrap().to_owned();
    let evaluation = reply.expect(201);
    let metrics = &evaluation["metrics"];
    assert_close(&metrics["accuracy"], &json!(2.0 / 3.0), 1e-12);
    assert_eq!(metrics["classes"], json!(["a", "b", "new"]));
    assert_eq!(metrics["confusion"], json!([[1, 0, 0], [0, 1, 0], [0, 1, 0]]));
    assert_eq!(
        each(&evaluation["warnings"], "code"),
        json!(["unseen_label", "rows_without_target"])
    );

    assert_eq!(app.get(&location).await.json, evaluation);
    assert_eq!(app.get(&path(&model, "/evaluations")).await.json["items"], json!([evaluation]));
    app.post(&path(&model, "/evaluations"), "x\n1").await.refused(422, &["`y`"]);
    app.delete(&location).await.expect(204);
    app.get(&location).await.refused(404, &["evaluation"]);
}

#[tokio::test]
async fn regression_is_scored_in_the_targets_units() {
    let app = App::start();
    let model = app
        .fit(
            "x,y\n0,10.5\n9,20.5\n",
            json!({"algorithm": "knn", "target": "y", "params": {"k": 1}}),
        )
        .await;
    let started =
        app.post(&path(&model, "/evaluations"), "x,y\n0,13.5\n9,16.5\n").await.expect(202);
    let address = format!("/v1/evaluations/{}", started["id"].as_str().unwrap());
    let metrics = &app.get(&format!("{address}?wait=60")).await.json["metrics"];
    let found = json!(["rmse", "mae", "max_error", "r2"].map(|name| &metrics[name]));
    assert_close(&found, &json!([12.5_f64.sqrt(), 3.5, 4, 1.0 - 25.0 / 4.5]), 1e-12);
    app.delete(&path(&model, "")).await.expect(204);
    app.get(&address).await.refused(404, &["evaluation"]);
}

#[tokio::test]
async fn clusters_are_compared_with_a_label_column() {
    let app = App::start();
    let model = app
        .fit(IRIS, json!({"algorithm": "kmeans", "params": {"k": 3}, "exclude": ["target"]}))
        .await;
    assert_eq!(model["metrics"]["train"]["adjusted_rand"], json!(null));
    let metrics = &app
        .post(&path(&model, "/evaluations?wait=60&label=target"), IRIS)
        .await
        .expect(201)["metrics"];
    assert_close(
        &json!([metrics["inertia"], metrics["adjusted_rand"], metrics["nmi"]]),
        &json!([78.8514, 0.7302, 0.7582]),
        1e-4,
    );
}
