//! `perceptron` and `potential`.

use serde_json::json;

use crate::app::{App, assert_close, each, number, numbers};
use crate::tables::{XOR, generate, noise, two_gaussians, uniform};

const RULES: [&str; 4] = ["fixed_increment", "relaxation", "widrow_hoff", "ho_kashyap"];

/// Three wedges that meet at the origin, with nothing between them. No plane parts the middle one from both others.
fn wedges() -> String {
    generate("x,y,kind", 600, |_, random| {
        let [x, y] = [uniform(random), uniform(random)];
        format!(
            "{x},{},k{}",
            50.0 * y + 900.0,
            trainyard::math::argmax(&[x - 0.2, 0.1 * y, -x - 0.3])
        )
    })
}

#[tokio::test]
async fn every_rule_ends_without_errors_on_separable_rows() {
    let app = App::start();
    for rule in RULES {
        let model = app
            .fit(
                wedges(),
                json!({"algorithm": "perceptron", "target": "kind", "params": {"rule": rule}}),
            )
            .await;
        assert_eq!(model["metrics"]["train"]["accuracy"], 1.0, "{rule}");
        let details = app.details(&model).await;
        assert_eq!(
            json!([
                details["separable"],
                details["training_errors"],
                each(&details["equations"], "class")
            ]),
            json!([true, 0, ["k0", "k1", "k2"]])
        );
    }
}

#[tokio::test]
async fn corrections_stay_within_novikoffs_bound() {
    let app = App::start();
    // The widest plane is x = 0, half a unit from each class, and the farthest rows lie at √(3² + 4² + 1).
    let file = generate("x,y,kind", 200, |row, _| {
        let [x, y] = [[3.0, 4.0], [0.5, 4.0], [0.5, -4.0]]
            .get(row / 2)
            .copied()
            .unwrap_or([1.75 + 1.25 * (row / 2 % 5) as f64 / 4.0, (row / 2 % 9) as f64 - 4.0]);
        let sign = [1.0, -1.0][row % 2];
        format!("{},{},k{}", sign * x, sign * y, row % 2)
    });
    for rule in RULES {
        let model = app
            .fit(
                &file,
                json!({"algorithm": "perceptron", "target": "kind", "params": {"rule": rule}}),
            )
            .await;
        let details = app.details(&model).await;
        assert_close(&details["novikoff"]["radius"], &json!(26_f64.sqrt()), 1e-9);
        assert!((0.47..=0.500_001).contains(&number(&details["novikoff"]["margin"])), "{details}");
        assert!(
            rule != RULES[0] || (1.0..=104.0).contains(&number(&details["corrections"])),
            "{details}"
        );
        assert!(rule == "widrow_hoff" || details["finished_by_solver"] == false, "{details}");
    }
}

#[tokio::test]
async fn on_other_rows_it_keeps_the_best_weights_and_says_so() {
    let (app, file) = (App::start(), two_gaussians(2000, 2, 1));
    for rule in RULES {
        let model = app
            .fit(
                &file,
                json!({"algorithm": "perceptron", "target": "state", "params": {"rule": rule}}),
            )
            .await;
        assert_eq!(each(&model["warnings"], "code"), json!(["not_separable"]));
        let (details, errors) =
            (app.details(&model).await, numbers(&each(&json!(app.curve(&model).await), "error")));
        assert!(
            errors.is_sorted_by(|a, b| a >= b)
                && details["separable"] == false
                && details["novikoff"].is_null()
        );
        assert_close(
            &json!(1.0 - number(&model["metrics"]["train"]["accuracy"])),
            &json!(errors[errors.len() - 1]),
            1e-9,
        );
        assert_close(&json!(number(&details["training_errors"]) / 2000.0), &json!(0.159), 0.02);
    }
    let xor = app.fit(XOR, json!({"algorithm": "perceptron", "target": "kind"})).await;
    assert_eq!(app.details(&xor).await["separable"], false);
}

#[tokio::test]
async fn widrow_hoff_approaches_least_squares_and_ho_kashyap_starts_there() {
    let app = App::start();
    let file = generate("x,kind", 400, |row, random| {
        format!("{:.3},{}", noise(random) + (row % 2) as f64, row % 2)
    });
    let line = app.fit(&file, json!({"algorithm": "linear", "target": "kind", "task": "regression", "params": {"l2": 0}})).await;
    let slope = number(&app.details(&line).await["equations"][0]["coefficients"]["x"]);
    for (rule, tolerance) in [("widrow_hoff", 0.05), ("ho_kashyap", 1e-9)] {
        let params = json!({"rule": rule, "epochs": 1, "learning_rate": 0.05});
        let model = app
            .fit(&file, json!({"algorithm": "perceptron", "target": "kind", "params": params}))
            .await;
        assert_close(
            &app.details(&model).await["equations"][1]["coefficients"]["x"],
            &json!(slope),
            tolerance,
        );
    }
}

#[tokio::test]
async fn potentials_solve_xor_and_keep_only_the_rows_that_they_corrected_on() {
    let app = App::start();
    let quadrants = generate("x,y,kind", 1500, |row, random| {
        let [x, y] = [row % 2, row / 2 % 2].map(|side| 2.0 * side as f64 + 0.9 * uniform(random));
        format!("{x},{y},{}", row % 2 == row / 2 % 2)
    });
    for kernel in ["exponential", "inverse_quadratic"] {
        let model = app.fit(XOR, json!({"algorithm": "potential", "target": "kind", "params": {"kernel": kernel, "alpha": 1}})).await;
        let (reply, details) = (app.predict(&model, XOR).await, app.details(&model).await);
        assert_eq!(reply["predictions"], json!(["even", "odd", "odd", "even"]));
        let potential = |square: f64| {
            if kernel == "exponential" { (-square).exp() } else { 1.0 / (1.0 + square) }
        };
        let (mut sum, mut size) = (0.0, 0.0);
        for unit in details["units"].as_array().unwrap() {
            let (charge, answer) = (
                number(&unit["charges"][0]),
                potential(number(&unit["center"]["x"]) + number(&unit["center"]["y"])),
            );
            (sum, size) = (sum + charge * answer, size + charge.abs() * answer);
        }
        let logit = 2.0 * number(&details["sharpness"]) * sum / f64::min(size, 1.0);
        assert_close(&reply["probabilities"][0][0], &json!(1.0 / (1.0 + (-logit).exp())), 1e-9);

        let model = app
            .fit(
                &quadrants,
                json!({"algorithm": "potential", "target": "kind", "params": {"kernel": kernel}}),
            )
            .await;
        let details = app.details(&model).await;
        assert_eq!(
            json!([model["metrics"]["train"]["accuracy"], details["converged"]]),
            json!([1.0, true])
        );
        assert!(
            number(&details["unit_count"]) <= number(&details["corrections"]).min(150.0),
            "{}",
            details["unit_count"]
        );
    }
}

#[tokio::test]
async fn potentials_on_overlapping_classes_come_near_the_bayes_error() {
    let app = App::start();
    let model = app
        .fit(two_gaussians(3000, 2, 1), json!({"algorithm": "potential", "target": "state"}))
        .await;
    assert_eq!(each(&model["warnings"], "code"), json!(["not_converged"]));
    let metrics = app.evaluate(&model, two_gaussians(5000, 2, 2), "").await;
    assert!(
        number(&metrics["accuracy"]) > 0.81 && number(&metrics["log_loss"]) < 0.45,
        "{} {}",
        metrics["accuracy"],
        metrics["log_loss"]
    );
}
