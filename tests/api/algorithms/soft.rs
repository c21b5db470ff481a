//! `fuzzy_cmeans`, `gaussian_mixture` and `som`.

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, number};
use crate::tables::{IRIS, blobs, generate, noise, uniform};

async fn on_iris(app: &App, algorithm: &str, params: Value) -> Value {
    app.fit(IRIS, json!({"algorithm": algorithm, "target": "target", "params": params})).await
}

#[tokio::test]
async fn fuzzy_cmeans_on_iris_follows_bezdeks_formula() {
    let app = App::start();
    let model = on_iris(&app, "fuzzy_cmeans", json!({"k": 3})).await;
    let details = app.details(&model).await;
    assert_close(
        &json!([details["objective"], details["partition_coefficient"]]),
        &json!([60.5057, 0.7834]),
        1e-4,
    );
    let answers = app.assignments(&model, "?distances=all").await;
    let nearness: Vec<f64> = answers["center_distances"][70]
        .as_array()
        .unwrap()
        .iter()
        .map(|x| number(x).powi(-2))
        .collect();
    assert_close(
        &answers["memberships"][70],
        &nearness.iter().map(|x| x / nearness.iter().sum::<f64>()).collect(),
        1e-12,
    );
    assert_eq!(
        app.predict_csv(&model, IRIS).await[0],
        "prediction,distance,outlier,outside,memberships_0,memberships_1,memberships_2"
    );
}

#[tokio::test]
async fn fuzzy_centres_stay_apart_among_many_features() {
    let header = (0..40).fold("blob".to_owned(), |header, at| format!("{header},x{at}"));
    let file = generate(&header, 400, |row, random| {
        (0..40).fold(format!("b{}", row % 4), |line, at| {
            format!("{line},{}", 2.0 * f64::from(at % 4 == row % 4) + noise(random))
        })
    });
    let model = App::start()
        .fit(file, json!({"algorithm": "fuzzy_cmeans", "target": "blob", "params": {"k": 4}}))
        .await;
    assert!(
        number(&model["params"]["fuzziness"]) < 2.0
            && number(&model["metrics"]["train"]["adjusted_rand"]) > 0.98,
        "{model}"
    );
}

#[tokio::test]
async fn mixtures_on_iris_have_scikit_learns_bic() {
    let app = App::start();
    for (covariance, bic) in
        [("full", 574.0), ("shared", 688.1), ("diagonal", 857.6), ("spherical", 1012.2)]
    {
        let model =
            on_iris(&app, "gaussian_mixture", json!({"k": 2, "covariance": covariance})).await;
        assert_close(&app.details(&model).await["bic"], &json!(bic), 0.06);
    }
    assert_eq!(on_iris(&app, "gaussian_mixture", json!({})).await["params"]["k"], 2);
}

#[tokio::test]
async fn a_mixture_recovers_its_gaussians_in_the_users_units() {
    let app = App::start();
    let file = generate("x,y", 6000, |row, random| {
        let (a, b) = (noise(random), noise(random));
        if row % 3 == 0 {
            format!("{},{}", 100.0 + a, 5.0 + b)
        } else {
            format!("{},{}", 96.0 + 2.0 * a, a + b)
        }
    });
    let model = app.fit(file, json!({"algorithm": "gaussian_mixture", "preprocess": {}})).await;
    let expected = json!([
        {"weight": 0.67, "mean": {"x": 96, "y": 0}, "covariance": [[4, 2], [2, 2]]},
        {"weight": 0.33, "mean": {"x": 100, "y": 5}, "covariance": [[1, 0], [0, 1]]},
    ]);
    assert_close(&app.details(&model).await["components"], &expected, 0.2);
    assert_close(
        &app.predict(&model, "x,y\n101,7\n-1e9,0").await["memberships"],
        &json!([[0, 1], [1, 0]]),
        1e-3,
    );
}

#[tokio::test]
async fn a_map_unfolds_over_a_sheet() {
    let app = App::start();
    let file = generate("a,b,c", 3000, |_, random| {
        let (a, b) = (3.0 * uniform(random), 2.0 * uniform(random));
        format!("{},{b},{}", 100.0 + a, a.sin() / 2.0)
    });
    for topology in ["rectangular", "hexagonal"] {
        let model = app.fit(&file, json!({"algorithm": "som", "params": {"width": 9, "height": 6, "topology": topology}})).await;
        let (details, answers) = (app.details(&model).await, app.assignments(&model, "").await);
        assert!(number(&details["topographic_error"]) < 0.02, "{}", details["topographic_error"]);
        let mean = answers["distance"].as_array().unwrap().iter().map(number).sum::<f64>() / 3000.0;
        assert!(
            mean < 0.32 && (mean - number(&details["quantization_error"])).abs() < 1e-9,
            "{mean}"
        );
        let along: Vec<f64> =
            details["component_planes"]["a"][2].as_array().unwrap().iter().map(number).collect();
        assert!(along.is_sorted() || along.iter().rev().is_sorted(), "{along:?}");
        assert_eq!(json!(along), each(&details["codebook"][2], "a"));
        let [x, y] = ["map_x", "map_y"].map(|axis| number(&answers[axis][0]) as usize);
        let hits = answers["predictions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|&cluster| *cluster == details["clusters"][y][x]);
        assert_eq!(
            (&details["clusters"][y][x], &details["hits"][y][x]),
            (&answers["predictions"][0], &json!(hits.count()))
        );
    }
}

#[tokio::test]
async fn a_map_groups_its_units_and_its_u_matrix_shows_the_gap() {
    let (app, file) = (App::start(), blobs(&[[0.0, 0.0], [30.0, 0.0]], 400));
    for [width, height] in [[2, 5], [5, 2], [7, 1]] {
        let params = json!({"width": width, "height": height, "topology": "hexagonal", "k": 2});
        let model =
            app.fit(&file, json!({"algorithm": "som", "target": "blob", "params": params})).await;
        assert_eq!(model["metrics"]["train"]["adjusted_rand"], 1.0);
        let answers = app.predict(&model, "x,y\n-99,-99\n99,99\n15,0").await;
        for (axis, size) in [("map_x", width), ("map_y", height)] {
            assert!(
                answers[axis].as_array().unwrap().iter().all(|cell| number(cell) < size.into()),
                "{answers}"
            );
        }
        let heights = &app.details(&model).await["u_matrix"][0];
        assert!(height > 1 || number(&heights[3]) > 5.0 * number(&heights[0]), "{heights}");
    }
}
