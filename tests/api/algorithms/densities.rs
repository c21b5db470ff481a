//! The four estimators of `density`.

use std::f64::consts::{PI, TAU};

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, number, numbers};
use crate::tables::{generate, grid, noise, uniform};

const METHODS: [&str; 4] = ["parzen", "histogram", "series", "maximum_entropy"];

async fn fit(app: &App, file: &str, params: Value) -> Value {
    app.fit(file, json!({"algorithm": "density", "params": params, "preprocess": {}})).await
}

async fn densities(app: &App, model: &Value, rows: &str) -> Vec<f64> {
    numbers(&app.predict(model, rows).await["predictions"]).into_iter().map(f64::exp).collect()
}

/// Two humps, at 100 and at 160, each with a deviation of 10.
fn humps(rows: usize, unit: f64) -> String {
    generate("x", rows, |row, random| {
        format!("{}", unit * (100.0 + 60.0 * (row % 2) as f64 + 10.0 * noise(random)))
    })
}

#[tokio::test]
async fn each_integrates_to_one_in_the_users_units() {
    let app = App::start();
    let bounded = [
        json!({"moments": 0}),
        json!({"moments": 1}),
        json!({"moments": 1, "range": [0, null]}),
        json!({"moments": 2, "range": [50, 210]}),
    ];
    for params in METHODS.map(|method| json!({"method": method})).into_iter().chain(bounded) {
        let model = fit(&app, &humps(500, 1.0), params.clone()).await;
        let integral =
            densities(&app, &model, &grid(-200.0, 1800.0, 100_000)).await.iter().sum::<f64>()
                / 50.0;
        assert!((integral - 1.0).abs() < 1e-3, "{params}: {integral}");
    }
}

#[tokio::test]
async fn defaults_find_two_humps_whatever_the_unit() {
    let app = App::start();
    let truth = |x: f64| {
        [100.0, 160.0].map(|mean| (-(x - mean).powi(2) / 200.0).exp()).iter().sum::<f64>()
            / 20.0
            / TAU.sqrt()
    };
    for method in &METHODS[..3] {
        let model = fit(&app, &humps(5000, 1.0), json!({"method": method})).await;
        let found = densities(&app, &model, &grid(50.0, 210.0, 160)).await;
        let miss: f64 = found
            .iter()
            .enumerate()
            .map(|(at, found)| (found - truth(50.5 + at as f64)).abs())
            .sum();
        assert!(miss < 0.12, "{method}: {miss}");
        let tiny = fit(&app, &humps(5000, 1e-9), json!({"method": method})).await;
        let shift = number(&tiny["metrics"]["train"]["log_likelihood"])
            - number(&model["metrics"]["train"]["log_likelihood"]);
        assert!((shift - 1e9_f64.ln()).abs() < 1e-6, "{method}: {shift}");
    }
}

#[tokio::test]
async fn worked_examples() {
    let (app, file) = (App::start(), "x\n0.5\n1\n1.5\n3\n");
    let normal =
        |gap: f64, variance: f64| (-gap * gap / variance / 2.0).exp() / (TAU * variance).sqrt();
    let windows = [1.5, 1.0, 0.5, 1.0].map(|gap| normal(gap, 0.25)).iter().sum::<f64>() / 4.0;
    let parzen = app.fit(file, json!({"algorithm": "density", "params": {"bandwidth": 0.5}})).await;
    assert_close(&json!(densities(&app, &parzen, "x\n2\n").await), &json!([windows]), 1e-12);
    assert!(number(&app.predict(&parzen, "x\n1003\n").await["predictions"][0]) < -2e6);

    let first = [0.5, 1.0, 1.5, 3.0].map(|x| (PI * x / 4.0).cos()).iter().sum::<f64>() / 2.0;
    let cases = [
        (json!({"bins": 4, "range": [0, 4]}), 0.5),
        (json!({"terms": 2, "range": {"x": [0, 4]}}), (1.0 + first * (PI / 4.0).cos()) / 4.0),
        (json!({"moments": 0, "range": [0, 5]}), 0.2),
        (json!({"moments": 1, "range": [0, null]}), (-1.0 / 1.5_f64).exp() / 1.5),
        (json!({"mean": 2, "range": [0, null]}), (-0.5_f64).exp() / 2.0),
        (json!({"method": "maximum_entropy"}), normal(0.5, 0.875)),
        (json!({"mean": 0, "variance": 4}), normal(1.0, 4.0)),
        (json!({"mean": 2, "variance": 4.0 / 3.0, "range": [0, 4]}), 0.25),
    ];
    for (params, expected) in cases {
        assert_close(
            &json!(densities(&app, &fit(&app, file, params).await, "x\n1\n").await),
            &json!([expected]),
            1e-6,
        );
    }
    let histogram = fit(&app, file, json!({"bins": 4, "range": [0, 4]})).await;
    assert_close(
        &app.details(&histogram).await["cells"][1],
        &json!({"edges": {"x": [1, 2]}, "share": 0.5, "density": 0.5}),
        1e-12,
    );
    let reply = app.predict(&histogram, "x\n4\n2.5\n9\n99\n").await;
    assert!(
        reply["outside"] == json!([false, true, true, true])
            && numbers(&reply["predictions"]).is_sorted_by(|a, b| a > b)
    );
}

#[tokio::test]
async fn columns_that_go_together_are_seen_together() {
    let app = App::start();
    let file = generate("x,y,word", 4000, |row, random| {
        let x = uniform(random);
        format!("{x},{},{}", 10.0 * x + noise(random), ["rare", "usual", "usual", "usual"][row % 4])
    });
    let plane = generate("x,y,word", 90_000, |at, _| {
        format!("{},{},", (at / 300) as f64 / 100.0 - 1.495, (at % 300) as f64 / 10.0 - 14.95)
    });
    for method in &METHODS[..3] {
        let model = fit(&app, &file, json!({"method": method})).await;
        let found =
            densities(&app, &model, "x,y,word\n0.5,5,usual\n0.5,5,rare\n0.5,-5,usual\n").await;
        assert!(
            (found[0] / found[1] - 3.0).abs() < 0.01 && found[0] > 20.0 * found[2],
            "{method}: {found:?}"
        );
        assert_close(
            &json!(densities(&app, &model, &plane).await.iter().sum::<f64>() / 1000.0),
            &json!(1),
            0.03,
        );
    }
}

#[tokio::test]
async fn gaps_and_rounded_values_make_no_spikes() {
    let app = App::start();
    let file = generate("x,other", 3000, |row, random| {
        if row % 3 == 0 { ",1".to_owned() } else { format!("{:.0},1", 5.0 * noise(random)) }
    });
    let model = app.fit(file, json!({"algorithm": "density", "test": {"folds": 3}})).await;
    assert_eq!(each(&model["warnings"], "code"), json!(["rows_with_gaps"]));
    assert_close(
        &json!(densities(&app, &model, "x,other\n0,1\n0.5,1\n").await),
        &json!([0.078, 0.078]),
        0.01,
    );
}

#[tokio::test]
async fn a_series_does_not_ripple_around_equal_values() {
    let app = App::start();
    let rounded = generate("x", 1000, |_, random| format!("{:.0}", 2.0 * noise(random)));
    let found =
        densities(&app, &fit(&app, &rounded, json!({"method": "series"})).await, "x\n0\n0.5\n")
            .await;
    assert_close(&json!(found), &json!([0.195, 0.19]), 0.03);
    let half_zeros =
        generate("x", 1000, |row, random| format!("{}", (row % 2) as f64 * noise(random).abs()));
    let reply =
        app.predict(&fit(&app, &half_zeros, json!({"method": "series"})).await, &half_zeros).await;
    assert!(
        reply["outside"].as_array().unwrap().iter().filter(|&outside| outside == true).count() < 30
    );
}

#[tokio::test]
async fn what_cannot_be_a_density_is_refused() {
    let app = App::start();
    let cases: [(Value, &[&str]); 7] = [
        (json!({"method": "parzen", "bins": 3}), &["`bins`", "parzen"]),
        (json!({"range": [0, 9]}), &["`range`", "parzen"]),
        (json!({"bins": 3, "range": [2, 9]}), &["`x` runs from 1.0 to 3.0"]),
        (json!({"bins": 3, "range": {"z": [0, 9]}}), &["`z`"]),
        (json!({"bins": 3, "range": [0]}), &["at least 2"]),
        (json!({"mean": 5, "range": [0, 4]}), &["`mean`", "inside"]),
        (json!({"variance": 5, "range": [0, 4]}), &["`variance`", "and 4"]),
    ];
    for (params, words) in cases {
        app.try_fit("x\n1\n2\n3\n", json!({"algorithm": "density", "params": params}))
            .await
            .refused(422, words);
    }
    assert_eq!(app.get("/v1/jobs").await.json["items"], json!([]));
}
