//! Each algorithm against answers that are known.

use serde_json::json;

use crate::app::{App, assert_close, each, number, path};
use crate::tables::{IRIS, generate, noise};

#[tokio::test]
async fn kmeans_on_iris() {
    let app = App::start();
    let model =
        app.fit(IRIS, json!({"algorithm": "kmeans", "params": {"k": 3}, "target": "target"})).await;
    let expected = json!({
        "rows": 150, "inertia": 78.8514, "silhouette": 0.5528, "davies_bouldin": 0.6620,
        "calinski_harabasz": 561.6278, "adjusted_rand": 0.7302, "nmi": 0.7582,
    });
    assert_close(&model["metrics"]["train"], &expected, 1e-4);

    let report = app.get(&path(&model, "/clusters")).await.expect(200);
    assert_eq!(each(&report["clusters"], "size"), json!([62, 50, 38]));
    assert_close(&each(&report["clusters"], "radius"), &json!([1.6606, 1.2480, 1.5297]), 1e-4);
    assert_close(&each(&report["clusters"], "std"), &json!([0.8014, 0.5505, 0.7927]), 1e-4);
    assert_close(&report["clusters"][1]["center"]["sepal length (cm)"], &json!(5.006), 1e-9);
    assert_close(&report["distances"][0], &json!([0, 3.3569, 1.7972]), 1e-4);
    let assignments = app.get(&path(&model, "/assignments")).await.expect(200);
    assert_eq!(assignments["predictions"], app.predict(&model, IRIS).await["predictions"]);
}

#[tokio::test]
async fn rows_within_two_radii_are_disputed() {
    let app = App::start();
    let file = "x,y\n0,4\n0,-4\n-3,0\n3,0\n0,0\n7,5\n7,-5\n7,0\n".replace("7,", "7.5,");
    let model = app.fit(file, json!({"algorithm": "kmeans", "params": {"k": 2}})).await;
    let report = app.get(&path(&model, "/clusters")).await.expect(200);
    let rows =
        app.get(&format!("/v1/datasets/{}/rows", model["dataset"].as_str().unwrap())).await.json;
    let holders = |row: &serde_json::Value| {
        let gap = |cluster: &serde_json::Value, axis| {
            number(&row[axis]) - number(&cluster["center"][axis])
        };
        let clusters = report["clusters"].as_array().unwrap().iter();
        clusters
            .filter(|cluster| {
                gap(cluster, "x").hypot(gap(cluster, "y")) <= number(&cluster["radius"]) + 1e-9
            })
            .count()
    };
    let disputed: Vec<usize> = (0..8).filter(|&at| holders(&rows["rows"][at]) > 1).collect();
    assert!(!disputed.is_empty());
    assert_eq!(report["disputed"], json!({"count": disputed.len(), "rows": disputed}));
}

#[tokio::test]
async fn kmeans_finds_the_number_of_blobs_in_a_large_table() {
    let app = App::start();
    let file = generate("x,y", 20_000, |row, random| {
        format!(
            "{},{}",
            (row % 2 * 12) as f64 + noise(random),
            (row % 4 / 2 * 12) as f64 + noise(random)
        )
    });
    let model = app.fit(file, json!({"algorithm": "kmeans"})).await;
    assert_eq!(model["params"]["k"], 4);
    assert_eq!(
        each(&app.get(&path(&model, "/clusters")).await.json["clusters"], "size"),
        json!([5000, 5000, 5000, 5000])
    );
    assert_eq!(
        app.get(&path(&model, "/details")).await.json["candidates"].as_array().unwrap().len(),
        11
    );
}

#[tokio::test]
async fn kmeans_gives_a_few_far_rows_among_many_their_own_cluster() {
    let app = App::start();
    let file = generate("x", 60_000, |row, random| {
        format!("{}", noise(random) + if row < 2 { 500.0 } else { 0.0 })
    });
    let model =
        app.fit(file, json!({"algorithm": "kmeans", "params": {"k": 2, "restarts": 1}})).await;
    assert_eq!(
        each(&app.get(&path(&model, "/clusters")).await.json["clusters"], "size"),
        json!([59_998, 2])
    );
}

#[tokio::test]
async fn kmeans_tells_far_off_rows_apart_and_refuses_too_few() {
    let app = App::start();
    let three = json!({"algorithm": "kmeans", "params": {"k": 3}});
    let model = app.fit("t\n1700000000\n5\n1700000003\n1700000003\n", three.clone()).await;
    assert_eq!(
        app.get(&path(&model, "/assignments")).await.json["predictions"],
        json!([1, 2, 0, 0])
    );
    app.try_fit("x\n4\n4\n4\n9\n9\n", three).await.refused(422, &["distinct", "there are 2"]);
}

#[tokio::test]
async fn knn_on_awkward_little_tables() {
    let app = App::start();
    let nearest = json!({"k": 1});
    let cases = [
        ("z,a,y\n0,9,L\n9,0,R\n", &nearest, "none", "a,z\n9,0", json!(["L"])),
        (
            "t,y\n1700000000,a\n1700000003,b\n5,a\n",
            &nearest,
            "none",
            "t\n1700000002\n1700000001",
            json!(["b", "a"]),
        ),
        (
            "c,d,y\n0.1,1e-15,a\n0.1,2e-15,b\n0.1,3e-15,c\n",
            &nearest,
            "standard",
            "c,d\n0.1,2.9e-15\n7,2.1e-15",
            json!(["c", "b"]),
        ),
        (
            "x,y\n1,10.5\n2,20.5\n4,40.5\n",
            &json!({"k": 3, "weights": "distance"}),
            "none",
            "x\n2\n3",
            json!([20.5, 26.5]),
        ),
        ("x,y\n0.5,0\n1.5,0\n8.5,1\n9.5,1\n", &nearest, "none", "x\n9", json!([1])),
        ("x,y\n0,true\n9,FALSE\n", &nearest, "minmax", "x\n1\n1e300", json!([true, true])),
    ];
    for (file, params, scale, rows, expected) in cases {
        let request = json!({"algorithm": "knn", "target": "y", "params": params, "preprocess": {"scale": scale}});
        let model = app.fit(file, request).await;
        assert_close(&app.predict(&model, rows).await["predictions"], &expected, 1e-12);
    }
}

#[tokio::test]
async fn knn_bounds_the_bayes_error() {
    let app = App::start();
    let file = generate("x,y", 8000, |row, random| {
        format!("{},c{}", (row % 2 * 2) as f64 + noise(random), row % 2)
    });
    let model = app.fit(file, json!({"algorithm": "knn", "target": "y"})).await;
    let details = app.get(&path(&model, "/details")).await.expect(200);
    assert_close(&details["bayes_error"], &json!({"lower": 0.129, "upper": 0.225}), 0.02);
    assert!(number(&model["params"]["k"]) >= 20.0, "noisy classes call for many neighbours");
}

#[tokio::test]
async fn linear_recovers_equations_in_the_users_units() {
    let app = App::start();
    let file = generate("t,dose,u,v", 60, |_, random| {
        let (t, dose) = (1.7e9 + (noise(random) * 1e4).round(), noise(random) * 1e-6);
        format!("{t},{dose},{},{}", 3.0 + 2e6 * dose, (t - 1.7e9) / 1000.0)
    });
    for scale in ["standard", "minmax", "none"] {
        let request =
            json!({"algorithm": "linear", "target": ["u", "v"], "preprocess": {"scale": scale}});
        let model = app.fit(&file, request).await;
        let equations = &app.get(&path(&model, "/details")).await.json["equations"];
        assert_close(&equations[0]["coefficients"]["dose"], &json!(2e6), 1.0);
        assert_close(&equations[1]["coefficients"]["t"], &json!(0.001), 1e-9);
        assert_close(&equations[1]["intercept"], &json!(-1.7e6), 1.0);
        assert_close(
            &app.predict(&model, "t,dose\n1700005000,1e-6").await["predictions"],
            &json!([[5, 5]]),
            1e-4,
        );
    }
}

#[tokio::test]
async fn ridge_chooses_its_penalty_well_for_any_shape() {
    let app = App::start();
    for (rows, inputs, least_r2) in [(40, 32, 0.99), (40, 45, 0.6), (6000, 3, 0.99)] {
        let header = (0..inputs).fold("day,y".to_owned(), |header, at| format!("{header},x{at}"));
        let file = generate(&header, 2 * rows, |row, random| {
            let x: Vec<f64> = (0..inputs).map(|_| noise(random)).collect();
            x.iter().fold(
                format!("{row},{}", x.iter().sum::<f64>() + 0.01 * noise(random)),
                |line, x| format!("{line},{x}"),
            )
        });
        let model = app.fit(file, json!({"algorithm": "linear", "target": "y", "order_by": "day", "test": {"fraction": 0.5}})).await;
        assert!(
            number(&model["metrics"]["test"]["r2"]) > least_r2,
            "{inputs} inputs: {}",
            model["metrics"]
        );
    }
}

#[tokio::test]
async fn ridge_shrinks_by_the_closed_form() {
    let app = App::start();
    let request = json!({"algorithm": "linear", "target": "y", "params": {"l2": 2}});
    // The slope is Σxy / (Σx² + l2) = 4 / (2 + 2), with few inputs or with more inputs than rows.
    for file in
        ["x,y\n-1,0.5\n0,2.5\n1,4.5\n", "x,a,b,c,y\n-1,0,0,0,0.5\n0,0,0,0,2.5\n1,0,0,0,4.5\n"]
    {
        let model = app.fit(file, request.clone()).await;
        assert_close(
            &app.predict(&model, file).await["predictions"],
            &json!([1.5, 2.5, 3.5]),
            1e-9,
        );
    }
}

#[tokio::test]
async fn logistic_regression_without_a_penalty_gives_the_observed_shares() {
    let app = App::start();
    let file = "x,y\n0,a\n0,a\n0,b\n0,c\n1,a\n1,b\n1,b\n1,b\n1,c\n";
    let model =
        app.fit(file, json!({"algorithm": "linear", "target": "y", "params": {"l2": 0}})).await;
    assert_close(
        &app.predict(&model, "x\n0\n1").await["probabilities"],
        &json!([[0.5, 0.25, 0.25], [0.2, 0.6, 0.2]]),
        1e-3,
    );
}
