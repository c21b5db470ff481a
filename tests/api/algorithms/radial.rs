//! `rbf`, `grnn`, `pnn`, and `counterprop`, which shares their prototypes.

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, number};
use crate::tables::{generate, noise, targets, uniform};

const BASES: [&str; 4] = ["gaussian", "multiquadric", "inverse_multiquadric", "inverse_quadratic"];

fn request(algorithm: &str, params: Value) -> Value {
    json!({"algorithm": algorithm, "target": "y", "params": params})
}

fn surface(rows: usize, noisiness: f64) -> String {
    generate("a,b,y", rows, |_, random| {
        let [a, b] = [(); 2].map(|()| 2.0 * uniform(random));
        format!("{a},{b},{}", 100.0 + 10.0 * (a * b).sin() + noisiness * noise(random))
    })
}

fn rmse(model: &Value) -> f64 {
    number(&model["metrics"]["train"]["rmse"])
}

#[tokio::test]
async fn grnn_gives_the_weighted_mean() {
    let app = App::start();
    let model = app.fit("x,y\n1,2\n2,4.1\n3,5.9\n", request("grnn", json!({"spread": 1}))).await;
    assert_close(
        &app.predict(&model, "x\n1.5").await["predictions"],
        &json!([101.0 / 30.0]),
        1e-12,
    );
}

#[tokio::test]
async fn pnn_gives_each_classs_share_of_the_kernel_sums() {
    let app = App::start();
    let file = "x,y\n1,1\n2,2\n3,3\n4,2\n5,2\n6,3\n7,1\n";
    let model = app.fit(file, request("pnn", json!({"spread": 0.1}))).await;
    assert_eq!(app.predict(&model, file).await["predictions"], json!([1, 2, 3, 2, 2, 3, 1]));
    for (priors, first) in [("observed", 0.5), ("equal", 1.0 / 3.0)] {
        let model = app
            .fit("x,y\n-1,a\n1,a\n0,b\n", request("pnn", json!({"spread": 1, "priors": priors})))
            .await;
        assert_close(
            &app.predict(&model, "x\n0").await["probabilities"],
            &json!([[first, 1.0 - first]]),
            1e-12,
        );
    }
}

#[tokio::test]
async fn far_rows_and_tiny_spreads_get_the_nearest_rows_answer() {
    let app = App::start();
    let file = generate("x,y", 5000, |row, _| format!("{row},{}.5", row % 7));
    for spread in [1e-300, 1e-9, 0.1] {
        let model = app.fit(&file, request("grnn", json!({"spread": spread}))).await;
        let answers = app.predict(&model, "x\n-1e9\n4001.4\n1e9").await;
        assert_close(&answers["predictions"], &json!([0.5, 4.5, 1.5]), 1e-5);
        let model = app.fit("x,y\n0,a\n1,b\n", request("pnn", json!({"spread": spread}))).await;
        assert_eq!(app.predict(&model, "x\n100\n-100").await["predictions"], json!(["b", "a"]));
    }
}

#[tokio::test]
async fn the_reported_leave_one_out_error_is_the_plain_one_and_the_least() {
    let (app, file) = (
        App::start(),
        generate("x,y", 80, |row, random| {
            format!("{row},{}", (row as f64 / 5.0).sin() + 0.3 * noise(random))
        }),
    );
    let values = targets(&file);
    let variance = ndarray::aview1(&values).var(0.0);
    let plain = |spread: f64| {
        let miss = |own: usize| {
            let weight = |other: usize| {
                if other == own {
                    0.0
                } else {
                    (-(own.abs_diff(other) as f64 / spread).powi(2)).exp2()
                }
            };
            values[own]
                - (0..80).map(|at| weight(at) * values[at]).sum::<f64>()
                    / (0..80).map(weight).sum::<f64>()
        };
        (0..80).map(|own| miss(own).powi(2)).sum::<f64>() / 80.0 / variance
    };
    let model = app.fit(&file, request("grnn", json!({}))).await;
    let spread = number(&model["params"]["spread"]);
    assert_close(&app.details(&model).await["leave_one_out_error"], &json!(plain(spread)), 1e-9);
    assert!(plain(spread) < plain(1.5 * spread).min(plain(spread / 1.5)));
}

#[tokio::test]
async fn a_few_prototypes_stand_for_many_rows() {
    let app = App::start();
    let model = app.fit(surface(3000, 1.0), request("grnn", json!({"prototypes": 200}))).await;
    assert_eq!(app.details(&model).await["unit_count"], 200);
    assert!(rmse(&model) < 1.4, "{model}");
}

#[tokio::test]
async fn every_basis_interpolates_exactly() {
    let (app, file) = (App::start(), surface(300, 1.0));
    for basis in BASES {
        for spread in [json!(0.1), Value::Null] {
            let model = app
                .fit(
                    &file,
                    request("rbf", json!({"basis": basis, "selection": "all", "spread": spread})),
                )
                .await;
            assert_close(
                &app.predict(&model, &file).await["predictions"],
                &json!(targets(&file)),
                1e-8,
            );
        }
    }
}

#[tokio::test]
async fn duplicate_rows_and_singular_systems_give_finite_answers() {
    let app = App::start();
    let model =
        app.fit("x,y\n1,1.5\n1,2.5\n2,7.5\n", request("rbf", json!({"selection": "all"}))).await;
    assert_eq!(each(&model["warnings"], "code"), json!(["duplicate_rows"]));
    assert_close(&app.predict(&model, "x\n1\n2").await["predictions"], &json!([2, 7.5]), 1e-8);
    for (basis, selection) in BASES.iter().flat_map(|x| ["all", "kmeans", "greedy"].map(|y| (x, y)))
    {
        for spread in [1e-300, 1e3, 1e300] {
            let params = json!({"basis": basis, "selection": selection, "spread": spread, "l2": 0});
            let model = app.fit(surface(40, 1.0), request("rbf", params)).await;
            let answers = app.predict(&model, "a,b\n0,0\n1e300,-1e9").await;
            assert!(
                answers["predictions"].as_array().unwrap().iter().all(Value::is_f64),
                "{model}"
            );
        }
    }
}

#[tokio::test]
async fn each_selection_reaches_the_noise_and_its_details_reproduce_it() {
    let app = App::start();
    for (basis, selection) in BASES.into_iter().zip(["kmeans", "random", "greedy"]) {
        let model = app
            .fit(
                surface(600, 1.0),
                request("rbf", json!({"basis": basis, "selection": selection, "centers": 80})),
            )
            .await;
        assert!((0.85..1.1).contains(&rmse(&model)), "{model}");
        let details = app.details(&model).await;
        let term = |unit: &Value| {
            let (distance, spread) = (
                (number(&unit["center"]["a"]) - 0.5).hypot(number(&unit["center"]["b"]) + 1.0),
                number(&unit["spread"]),
            );
            number(&unit["weights"][0])
                * match basis {
                    "gaussian" => (-(distance / spread).powi(2)).exp2(),
                    "multiquadric" => distance.hypot(spread),
                    "inverse_quadratic" => distance.hypot(spread).powi(-2),
                    _ => 1.0 / distance.hypot(spread),
                }
        };
        let sum = number(&details["outputs"][0]["bias"])
            + details["units"].as_array().unwrap().iter().map(term).sum::<f64>();
        assert_close(&app.predict(&model, "a,b\n0.5,-1").await["predictions"], &json!([sum]), 1e-6);
    }
}

#[tokio::test]
async fn without_noise_the_ridge_falls_below_what_single_precision_allows() {
    let (app, file) = (App::start(), surface(8000, 0.0));
    let fit = async |l2: Value| {
        app.fit(&file, request("rbf", json!({"centers": 200, "spread": 0.8, "l2": l2}))).await
    };
    let (chosen, single) = (rmse(&fit(Value::Null).await), rmse(&fit(json!(5e-4)).await));
    assert!(chosen < single / 3.0, "{chosen} against {single}");
}

#[tokio::test]
async fn greedy_adds_units_until_the_goal() {
    let app = App::start();
    let model =
        app.fit(surface(300, 0.0), request("rbf", json!({"goal": 0.01, "spread": 1}))).await;
    let curve = app.curve(&model).await;
    assert_eq!(
        (&model["params"]["selection"], &model["params"]["centers"]),
        (&json!("greedy"), &json!(curve.len()))
    );
    assert!(
        rmse(&model) < 0.1 && number(&curve[curve.len() - 2]["error"]) >= 0.01 && curve.len() < 80,
        "{model}"
    );
}

#[tokio::test]
async fn greedy_reaches_tight_goals_and_a_goal_of_zero_uses_every_center() {
    let (app, file) = (
        App::start(),
        generate("x,y", 200, |row, _| {
            format!("{},{}", row as f64 / 32.0, (row as f64 / 32.0).sin())
        }),
    );
    let model = app.fit(&file, request("rbf", json!({"goal": 1e-12, "spread": 1}))).await;
    assert!(rmse(&model) < 1e-6 && model["warnings"] == json!([]), "{model}");
    let model = app.fit(&file, request("rbf", json!({"goal": 0, "spread": 1, "centers": 9}))).await;
    assert_eq!(
        json!(["selection", "centers", "l2"].map(|name| &model["params"][name])),
        json!(["greedy", 9, 0.0])
    );
}

#[tokio::test]
async fn four_rows_of_xor_are_taken_at_their_word() {
    let app = App::start();
    for request in [
        request("rbf", json!({})),
        request("pairwise", json!({})),
        request("mlp", json!({"hidden": [4], "activation": "logistic", "output": "logistic"})),
    ] {
        let model = app.fit("a,b,y\n0,0,even\n0,1,odd\n1,0,odd\n1,1,even\n", request).await;
        assert!(
            model["metrics"]["train"]["accuracy"] == 1.0
                && number(&model["metrics"]["train"]["log_loss"]) < 0.6,
            "{model}"
        );
    }
}

#[tokio::test]
async fn pnn_is_unsure_between_classes_that_lie_apart() {
    let app = App::start();
    let file = generate("x,y", 100, |row, random| {
        format!("{},k{}", (row % 2 * 10) as f64 + uniform(random), row % 2)
    });
    let shares = &app.predict(&app.fit(file, request("pnn", json!({}))).await, "x\n5.1").await["probabilities"]
        [0];
    assert!(number(&shares[0]) > 0.05, "{shares}");
}

#[tokio::test]
async fn refining_finds_the_bumps_that_made_the_data() {
    let app = App::start();
    let file = generate("x,y", 300, |_, random| {
        let x = 4.0 * uniform(random);
        format!(
            "{x},{}",
            3.0 * (-((x + 1.0) / 0.5).powi(2)).exp2() - 2.0 * (-((x - 2.5) / 1.5).powi(2)).exp2()
        )
    });
    let fit = async |refine| {
        app.fit(
            &file,
            request("rbf", json!({"centers": 2, "spread": 1, "l2": 0, "refine": refine})),
        )
        .await
    };
    assert!(rmse(&fit(false).await) > 0.5);
    let mut units = app.details(&fit(true).await).await["units"].take();
    units
        .as_array_mut()
        .unwrap()
        .sort_by(|a, b| number(&a["spread"]).total_cmp(&number(&b["spread"])));
    let bump =
        |x, spread, weight| json!({"center": {"x": x}, "spread": spread, "weights": [weight]});
    assert_close(&units, &json!([bump(-1.0, 0.5, 3), bump(2.5, 1.5, -2)]), 1e-4);
}

#[tokio::test]
async fn counterprop_answers_with_the_winners_mean_or_shares() {
    let app = App::start();
    let file = "x,y,kind\n0,1.5,a\n1,2.5,a\n2,5,b\n10,8,b\n12,9,b\n";
    let fit = async |target| {
        app.fit(file, json!({"algorithm": "counterprop", "target": target, "features": ["x"], "params": {"units": 2}})).await
    };
    let answers = app.predict(&fit("y").await, "x\n5.9\n6.1").await;
    assert_close(&answers["predictions"], &json!([3, 8.5]), 1e-12);
    assert_eq!(answers["unit"], json!([0, 1]));
    let model = fit("kind").await;
    assert_close(
        &app.predict(&model, "x\n0").await["probabilities"],
        &json!([[2.0 / 3.0, 1.0 / 3.0]]),
        1e-12,
    );
    assert_close(
        &app.details(&model).await["units"][1],
        &json!({"id": 1, "rows": 2, "center": {"x": 11}, "answer": [0, 1]}),
        1e-12,
    );
}
