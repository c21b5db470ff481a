//! `pca`, `hebb` and `preprocess.extract`.

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, number, path};
use crate::tables::{IRIS, generate, noise};

async fn on_iris(app: &App, algorithm: &str, params: Value) -> Value {
    app.fit(IRIS, json!({"algorithm": algorithm, "exclude": ["target"], "params": params})).await
}

fn axis(details: &Value, at: usize) -> Vec<f64> {
    details["components"][at]["loadings"].as_object().unwrap().values().map(number).collect()
}

#[tokio::test]
async fn pca_on_iris() {
    let app = App::start();
    let model = on_iris(&app, "pca", json!({})).await;
    let details = app.details(&model).await;
    assert_close(&details["eigenvalues"], &json!([4.2282, 0.2427, 0.0782, 0.0238]), 1e-4);
    assert_close(&json!(axis(&details, 0)), &json!([0.3614, -0.0845, 0.8567, 0.3583]), 1e-4);
    assert_eq!(model["params"]["components"], 2);
    assert_close(&model["metrics"]["train"]["explained_variance"], &json!(0.9777), 1e-4);
    assert_close(
        &app.predict(&model, IRIS).await["predictions"][0],
        &json!([-2.6841, 0.3194]),
        1e-4,
    );
    assert_eq!(app.predict_csv(&model, IRIS).await[0], "component_1,component_2");

    let whitened = on_iris(&app, "pca", json!({"variance": 0.9, "whiten": true})).await;
    assert_close(
        &app.predict(&whitened, IRIS).await["predictions"][0],
        &json!([-2.6841 / 4.2282_f64.sqrt()]),
        1e-4,
    );
}

#[tokio::test]
async fn pca_with_more_columns_than_rows() {
    let app = App::start();
    let model = app
        .fit(
            "a,b,c,d\n3,4,0,0\n-3,-4,0,0\n0,0,3,0\n",
            json!({"algorithm": "pca", "params": {"components": 3}}),
        )
        .await;
    let details = app.details(&model).await;
    assert_close(&details["eigenvalues"], &json!([25, 3, 0]), 1e-12);
    assert_close(
        &json!([axis(&details, 0), axis(&details, 1)]),
        &json!([[0.6, 0.8, 0, 0], [0, 0, 1, 0]]),
        1e-12,
    );
}

#[tokio::test]
async fn hebbs_rule_finds_the_principal_components() {
    let app = App::start();
    let exact = app.details(&on_iris(&app, "pca", json!({})).await).await;
    for (components, count) in [(json!(1), 1), (json!(2), 2), (Value::Null, 2)] {
        let model = on_iris(&app, "hebb", json!({"components": components})).await;
        assert_eq!(model["params"]["components"], count);
        let details = app.details(&model).await;
        for at in 0..count {
            let cosine: f64 =
                axis(&details, at).iter().zip(axis(&exact, at)).map(|(a, b)| a * b).sum();
            assert!(cosine > 0.9999, "{cosine}");
        }
    }
}

/// One factor that tells the kinds apart, measured through 30 noisy columns.
fn one_factor() -> String {
    let header = (0..30).fold("y".to_owned(), |header, at| format!("{header},x{at}"));
    generate(&header, 400, |row, random| {
        (0..30).fold(format!("k{}", row % 2), |line, _| {
            format!("{line},{}", (row % 2) as f64 + noise(random))
        })
    })
}

#[tokio::test]
async fn extracting_equals_training_on_the_components() {
    let (app, file) = (App::start(), one_factor());
    for algorithm in ["pca", "hebb"] {
        let extract = json!({"algorithm": algorithm, "params": {"components": 2}});
        let preprocess = json!({"scale": "none", "extract": extract});
        let model = app
            .fit(&file, json!({"algorithm": "linear", "target": "y", "preprocess": preprocess}))
            .await;
        let details = app.details(&model).await;
        assert!(details["equations"][0]["coefficients"]["component_2"].is_f64());
        assert_eq!(details["extract"]["params"], model["preprocess"]["extract"]["params"]);

        let transform = app.fit(&file, crate::app::merged(extract, json!({"target": "y"}))).await;
        let components = app.predict_csv(&transform, &file).await;
        let labelled = file
            .lines()
            .zip(components)
            .map(|(line, x)| format!("{},{x}\n", line.split(',').next().unwrap()));
        let labelled: String = labelled.collect();
        let by_hand = app.fit(&labelled, json!({"algorithm": "linear", "target": "y"})).await;
        assert_close(
            &app.predict(&model, &file).await["probabilities"],
            &app.predict(&by_hand, &labelled).await["probabilities"],
            1e-9,
        );
    }
}

#[tokio::test]
async fn an_extracting_clusterer_survives_a_restart() {
    let (mut app, file) = (App::start(), one_factor());
    let preprocess = json!({"extract": {"algorithm": "pca", "params": {"components": 1}}});
    let model = app.fit(&file, json!({"algorithm": "kmeans", "target": "y", "preprocess": preprocess, "test": {"fraction": 0.3}})).await;
    assert!(number(&model["metrics"]["test"]["adjusted_rand"]) > 0.9, "{model}");
    app.crash_and_restart();
    let centers = each(&app.get(&path(&model, "/clusters")).await.json["clusters"], "center");
    assert!(number(&centers[0]["component_1"]).abs() > 2.0, "{centers}");
    assert_eq!(
        app.predict(&model, &file).await["predictions"],
        app.get(&path(&model, "/assignments")).await.json["predictions"]
    );
}
