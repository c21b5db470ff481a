use std::f64::consts::PI;

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, merged, number, path};
use crate::tables::{generate, noise};

fn sine(height: f64) -> String {
    generate("x,y", 200, |row, _| {
        let x = PI * (row as f64 / 99.5 - 1.0);
        format!("{x},{}", height * x.sin())
    })
}

fn mlp(params: Value) -> Value {
    json!({"algorithm": "mlp", "target": "y", "params": params})
}

#[tokio::test]
async fn mlp_learns_a_curve_with_each_optimizer_and_activation() {
    let app = App::start();
    let file = generate("x,y", 200, |row, _| {
        let x = row as f64 / 33.0 - 3.0;
        format!("{x},{}", 1000.0 + 50.0 * x.sin())
    });
    for (optimizer, activation) in [("adam", "relu"), ("adam", "logistic"), ("sgd", "tanh")] {
        let params = json!({"optimizer": optimizer, "activation": activation, "hidden": [16], "epochs": 1500, "l2": 0});
        let model =
            app.fit(&file, json!({"algorithm": "mlp", "target": "y", "params": params})).await;
        assert!(
            number(&model["metrics"]["train"]["r2"]) > 0.99,
            "{optimizer}, {activation}: {}",
            model["metrics"]
        );
    }
}

#[tokio::test]
async fn the_details_of_an_mlp_reproduce_its_prediction() {
    let app = App::start();
    let request = json!({"algorithm": "mlp", "target": "y", "params": {"hidden": [3], "activation": "relu"}, "preprocess": {"scale": "standard"}});
    let model = app.fit("x,y\n1,2.5\n2,4.5\n3,5.5\n7,1.5\n", request).await;
    let details = app.get(&path(&model, "/details")).await.expect(200);
    let (input, output, layers) =
        (&details["inputs"][0], &details["outputs"][0], &details["layers"]);
    let x = (2.5 - number(&input["center"])) * number(&input["factor"]);
    let unit = |at: usize| {
        (x * number(&layers[0]["weights"][0][at]) + number(&layers[0]["biases"][at])).max(0.0)
    };
    let sum = (0..3).map(|at| unit(at) * number(&layers[1]["weights"][at][0])).sum::<f64>()
        + number(&layers[1]["biases"][0]);
    let expected = number(&output["offset"]) + number(&output["factor"]) * sum;
    assert_close(&app.predict(&model, "x\n2.5").await["predictions"], &json!([expected]), 1e-4);
}

#[tokio::test]
async fn second_order_optimizers_fit_a_sine_closely() {
    let app = App::start();
    for (optimizer, rmse) in [("lm", 0.001), ("lbfgs", 0.02)] {
        let model = app
            .fit(
                sine(1.0),
                mlp(json!({"optimizer": optimizer, "hidden": [10], "activation": "tanh"})),
            )
            .await;
        assert!(number(&model["metrics"]["train"]["rmse"]) < rmse, "{model}");
    }
}

#[tokio::test]
async fn a_function_that_strong_penalties_flatten_is_still_learned() {
    let file = generate("x,y", 300, |row, _| format!("{row},{}", (row as f64 / 8.0).sin()));
    let model = App::start()
        .fit(file, merged(mlp(json!({"hidden": [20]})), json!({"preprocess": {}})))
        .await;
    assert!(number(&model["metrics"]["train"]["r2"]) > 0.99, "{model}");
}

#[tokio::test]
async fn a_goal_in_the_targets_units_ends_training_at_once() {
    let app = App::start();
    for optimizer in ["lm", "lbfgs", "adam"] {
        let model = app
            .fit(sine(100.0), mlp(json!({"optimizer": optimizer, "hidden": [10], "goal": 25})))
            .await;
        let errors: Vec<f64> =
            app.curve(&model).await.iter().map(|point| number(&point["error"])).collect();
        let (last, earlier) = errors.split_last().unwrap();
        assert!(
            *last < 25.0 && earlier.iter().all(|&error| error >= 25.0),
            "{optimizer}: {errors:?}"
        );
        assert_close(&model["metrics"]["train"]["rmse"], &json!(last.sqrt()), 1e-3);
        assert_eq!(app.details(&model).await["stopped_by"], "goal");
    }
    let model = app.fit(sine(1.0), mlp(json!({"hidden": [1], "goal": 1e-9, "epochs": 20}))).await;
    assert_eq!(each(&model["warnings"], "code"), json!(["goal_not_reached"]));
    let model = app
        .fit(
            sine(1.0),
            mlp(json!({"hidden": [8], "goal": 1e-9, "epochs": 50, "learning_rate": 0.3})),
        )
        .await;
    let least = app
        .curve(&model)
        .await
        .iter()
        .map(|point| number(&point["error"]))
        .fold(f64::MAX, f64::min);
    assert_close(&model["metrics"]["train"]["rmse"], &json!(least.sqrt()), 1e-5);
}

#[tokio::test]
async fn the_best_of_the_restarts_is_kept() {
    let app = App::start();
    let params = json!({"optimizer": "lm", "hidden": [2], "epochs": 4, "l2": 0, "restarts": 6});
    let model = app.fit(sine(1.0), mlp(params)).await;
    let details = app.details(&model).await;
    let losses: Vec<f64> = details["restarts"].as_array().unwrap().iter().map(number).collect();
    let least = losses.iter().copied().fold(f64::MAX, f64::min);
    assert!(losses.len() == 6 && losses.iter().any(|&loss| loss > 1.1 * least), "{losses:?}");
    assert_close(&model["metrics"]["train"]["r2"], &json!(1.0 - 2.0 * least), 1e-5);
    assert_eq!(app.curve(&model).await.last().unwrap()["restart"], 6);
}

#[tokio::test]
async fn every_optimizer_and_output_solves_xor() {
    let app = App::start();
    let file = "a,b,y\n0,0,even\n0,1,odd\n1,0,odd\n1,1,even\n";
    for optimizer in ["adam", "lbfgs", "lm"] {
        for output in ["softmax", "logistic"] {
            let model = app
                .fit(file, mlp(json!({"optimizer": optimizer, "output": output, "hidden": [8]})))
                .await;
            assert_eq!(model["metrics"]["train"]["accuracy"], 1.0, "{model}");
        }
    }
    let model = app.fit(sine(100.0), mlp(json!({"hidden": [6], "output": "logistic"}))).await;
    assert!(number(&model["metrics"]["train"]["rmse"]) < 1.0, "{model}");
}

#[tokio::test]
async fn dropout_keeps_a_network_from_memorising_noise() {
    let app = App::start();
    let file = generate("a,b,c,d,y", 150, |_, random| {
        [(); 5].map(|()| noise(random).to_string()).join(",")
    });
    let mut fits = Vec::new();
    for dropout in [0.0, 0.8] {
        let model = app
            .fit(
                &file,
                mlp(json!({"hidden": [64, 64], "epochs": 200, "l2": 0, "dropout": dropout})),
            )
            .await;
        fits.push(number(&model["metrics"]["train"]["r2"]));
    }
    assert!(fits[0] > 0.8 && fits[1] < 0.5, "{fits:?}");
}

#[tokio::test]
async fn the_optimizer_follows_the_size_of_the_problem() {
    let app = App::start();
    for (params, optimizer) in [
        (json!({"hidden": [5]}), "lm"),
        (json!({"hidden": [40, 20]}), "lbfgs"),
        (json!({"hidden": [5], "batch_size": 8}), "adam"),
        (json!({"hidden": [5], "momentum": 0.5}), "sgd"),
        (json!({}), "adam"),
    ] {
        let model = app.fit(sine(1.0), mlp(merged(params, json!({"goal": 0.1})))).await;
        assert_eq!(model["params"]["optimizer"], optimizer);
    }
}
