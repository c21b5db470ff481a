//! `dbscan` and `hdbscan`. The sizes on iris are scikit-learn's.

use std::f64::consts::PI;

use serde_json::{Value, json};

use crate::app::{App, each, number, path};
use crate::tables::{IRIS, generate, noise, uniform};

async fn sizes(app: &App, model: &Value) -> Value {
    let report = app.get(&path(model, "/clusters")).await.expect(200);
    json!([each(&report["clusters"], "size"), report["noise"]])
}

#[tokio::test]
async fn on_iris_in_its_own_units() {
    let app = App::start();
    let request = json!({"algorithm": "dbscan", "target": "target", "params": {"eps": 0.5}, "preprocess": {}});
    let model = app.fit(IRIS, request).await;
    assert_eq!(
        (sizes(&app, &model).await, &model["preprocess"]["scale"]),
        (json!([[84, 49], 17]), &json!("none"))
    );
    assert_eq!(each(&model["warnings"], "code"), json!(["not_scaled"]));
    let model = app.fit(IRIS, json!({"algorithm": "hdbscan", "target": "target"})).await;
    assert_eq!(sizes(&app, &model).await, json!([[100, 50], 0]));
}

#[tokio::test]
async fn border_rows_join_and_noise_is_measured_against_the_nearest_cluster() {
    let app = App::start();
    let model = app
        .fit(
            "x\n0\n1\n2\n10\n",
            json!({"algorithm": "dbscan", "params": {"eps": 1, "min_points": 3}}),
        )
        .await;
    let answers = app.assignments(&model, "").await;
    assert_eq!(
        json!([answers["predictions"], answers["outlier"], answers["outside"]]),
        json!([[0, 0, 0, -1], [1, 0, 1, 9], [false, false, false, true]])
    );
    assert_eq!(app.details(&model).await["rows"], json!({"core": 1, "border": 2, "noise": 1}));
    assert_eq!(app.predict(&model, "x\n1.9\n2.1").await["predictions"], json!([0, -1]));
}

#[tokio::test]
async fn a_row_exactly_eps_away_counts_whatever_its_rounding() {
    let file = generate("x", 50, |row, _| format!("{:.1}", row as f64 / 10.0));
    let app = App::start();
    let model = app
        .fit(file, json!({"algorithm": "dbscan", "params": {"eps": 0.1, "min_points": 3}}))
        .await;
    assert_eq!(sizes(&app, &model).await, json!([[50], 0]));
}

#[tokio::test]
async fn the_defaults_find_two_rings_among_noise() {
    let app = App::start();
    let file = generate("x,y,ring", 2000, |row, random| {
        let (turn, radius) = (PI * uniform(random), (1 + row % 2) as f64 + 0.05 * noise(random));
        match row % 50 {
            0 => format!("{},{},none", 6.0 * uniform(random), 6.0 * uniform(random)),
            _ => format!("{},{},r{}", radius * turn.cos(), radius * turn.sin(), row % 2),
        }
    });
    for algorithm in ["dbscan", "hdbscan"] {
        let model = app
            .fit(&file, json!({"algorithm": algorithm, "target": "ring", "preprocess": {}}))
            .await;
        assert!(number(&model["metrics"]["train"]["adjusted_rand"]) > 0.97, "{model}");
        assert_eq!(
            app.predict(&model, "x,y\n0,2\n1,0\n50,50").await["predictions"],
            json!([0, 1, -1])
        );
    }
}

#[tokio::test]
async fn hdbscan_finds_clusters_of_very_different_density() {
    let file = generate("x,y,blob", 900, |row, random| {
        let (center, width) = [(0.0, 0.05), (1.0, 0.05), (40.0, 5.0)][row % 3];
        format!("{},{},b{}", center + width * noise(random), width * noise(random), row % 3)
    });
    let model = App::start()
        .fit(
            file,
            json!({"algorithm": "hdbscan", "target": "blob", "params": {"min_cluster_size": 30}}),
        )
        .await;
    assert!(number(&model["metrics"]["train"]["adjusted_rand"]) > 0.99, "{model}");
}

#[tokio::test]
async fn all_noise_is_said_and_leaves_the_metrics_null() {
    let (app, file) = (App::start(), "x\n0\n10\n30\n");
    for (algorithm, params) in [("dbscan", json!({"eps": 1})), ("hdbscan", json!({}))] {
        let model = app.fit(file, json!({"algorithm": algorithm, "params": params})).await;
        assert_eq!(
            (each(&model["warnings"], "code"), &model["metrics"]["train"]["silhouette"]),
            (json!(["all_noise"]), &Value::Null)
        );
        assert_eq!(sizes(&app, &model).await, json!([[], 3]));
        let answers = app.post(&path(&model, "/predict?distances=all"), "x\n0").await.expect(200);
        assert_eq!(
            json!([answers["predictions"], answers["distance"], answers["outlier"]]),
            json!([[-1], [null], [null]])
        );
    }
}

#[tokio::test]
async fn a_cascade_answers_noise_with_a_model_of_all_rows() {
    let app = App::start();
    let file =
        generate("x,y", 100, |row, _| format!("{},{}.5", row % 2 * 1000 + row / 2, row % 2 * 10));
    let params =
        json!({"base": "linear", "clusterer": {"algorithm": "dbscan", "params": {"eps": 3}}});
    let model =
        app.fit(file, json!({"algorithm": "cascade", "target": "y", "params": params})).await;
    let answers = app.predict(&model, "x\n10\n524.5").await;
    assert_eq!(answers["mode"], json!([0, -1]));
    crate::app::assert_close(&answers["predictions"], &json!([0.5, 5.5]), 1e-6);
}

#[tokio::test]
async fn ties_on_an_even_grid_make_no_clusters() {
    let app = App::start();
    // Each cell comes once, in an order that lets several parts grow before they meet.
    let file =
        generate("x,y", 400, |row, _| format!("{},{}", row * 37 % 400 % 20, row * 37 % 400 / 20));
    let model = app
        .fit(
            file,
            json!({"algorithm": "hdbscan", "params": {"min_cluster_size": 10, "min_points": 2}}),
        )
        .await;
    assert!(app.details(&model).await["tree"].as_array().unwrap().len() > 1);
    assert_eq!(sizes(&app, &model).await, json!([[], 400]));
}
