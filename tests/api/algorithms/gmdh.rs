use std::collections::HashMap;

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, number};
use crate::tables::{generate, noise, targets, uniform};

fn gmdh(params: Value) -> Value {
    json!({"algorithm": "gmdh", "target": "y", "params": params})
}

fn hidden_polynomial() -> String {
    generate("n1,n2,a,n3,n4,b,n5,n6,y", 200, |_, random| {
        let x = [(); 8].map(|()| 1.0 + 2.0 * uniform(random));
        format!("{},{}", x.map(|x| x.to_string()).join(","), 3.0 + 2.0 * x[2] * x[5] - x[5] * x[5])
    })
}

/// The value of the last assignment in a formula of sums of products, whose names hold no signs.
fn evaluate(formula: &str, mut known: HashMap<String, f64>) -> f64 {
    let mut value = 0.0;
    for (name, sum) in formula.split("; ").map(|step| step.split_once(" = ").unwrap()) {
        // A shifted variable is the only thing in brackets.
        let sum = sum.replace("(time - ", "(time~").replace(" - ", " + -1*");
        let factor = |text: &str| match text.strip_prefix("(time~") {
            Some(origin) => known["time"] - origin.trim_end_matches(')').parse::<f64>().unwrap(),
            None => text.parse().unwrap_or_else(|_| known[text.trim_matches('`')]),
        };
        value = sum.split(" + ").map(|term| term.split('*').map(factor).product::<f64>()).sum();
        known.insert(name.to_owned(), value);
    }
    value
}

#[tokio::test]
async fn a_polynomial_is_recovered_from_among_noise_inputs() {
    let (app, file) = (App::start(), hidden_polynomial());
    for mode in ["multilayer", "combinatorial"] {
        for criterion in ["regularity", "unbiasedness", "mixed"] {
            let model = app.fit(&file, gmdh(json!({"mode": mode, "criterion": criterion}))).await;
            assert_close(
                &app.predict(&model, &file).await["predictions"],
                &json!(targets(&file)),
                1e-9,
            );
            let equation = &app.details(&model).await["equations"][0];
            assert_eq!(
                (&equation["formula"], &equation["inputs"]),
                (&json!("y = 3 + 2*a*b - b*b"), &json!(["a", "b"]))
            );
        }
    }
}

#[tokio::test]
async fn simpler_polynomials_have_no_higher_terms() {
    let app = App::start();
    for (polynomial, has_product) in [("linear", false), ("bilinear", true)] {
        let model = app
            .fit(hidden_polynomial(), gmdh(json!({"polynomial": polynomial, "max_layers": 1})))
            .await;
        let formula = app.details(&model).await["equations"][0]["formula"].to_string();
        assert!(formula.contains("a*b") == has_product && !formula.contains("b*b"), "{formula}");
    }
}

#[tokio::test]
async fn the_formula_of_a_deep_network_reproduces_its_predictions() {
    let app = App::start();
    let file = generate("z1,flow rate,time,kind,y", 500, |row, random| {
        let [a, b, c] = [(); 3].map(|()| uniform(random));
        let y = (2.0 * a).sin() * b + c * c * a + (row % 2) as f64 + 0.02 * noise(random);
        format!("{a},{},{},{},{y}", 10.0 + b, 1.7e9 + 100.0 * c, ["p", "q"][row % 2])
    });
    let model = app.fit(&file, gmdh(json!({}))).await;
    let (equation, answers) =
        (&app.details(&model).await["equations"][0], app.predict(&model, &file).await);
    let criteria = each(&equation["layers"], "criterion");
    assert!(number(&criteria[2]) < number(&criteria[0]) / 2.0, "{criteria}");
    for (line, answer) in file.lines().skip(1).zip(answers["predictions"].as_array().unwrap()) {
        let cells: Vec<&str> = line.split(',').collect();
        let numbers = ["z1", "flow rate", "time"]
            .into_iter()
            .zip(&cells)
            .map(|(name, x)| (name.to_owned(), x.parse().unwrap()));
        let levels =
            ["p", "q"].map(|level| (format!("kind={level}"), f64::from(cells[3] == level)));
        assert_close(
            &json!(evaluate(
                equation["formula"].as_str().unwrap(),
                numbers.chain(levels).collect()
            )),
            answer,
            1e-8,
        );
    }
}

#[tokio::test]
async fn a_row_far_outside_the_training_range_is_clamped_and_marked() {
    let app = App::start();
    let model = app.fit(hidden_polynomial(), gmdh(json!({}))).await;
    let rows = "n1,n2,a,n3,n4,b,n5,n6\n1e9,0,1,0,0,3.2,0,0\n0,0,1,0,0,1e200,0,0";
    let answers = app.predict(&model, rows).await;
    assert_eq!(
        (&answers["clamped"], each(&answers["warnings"], "code")),
        (&json!([false, true]), json!(["clamped"]))
    );
    assert_close(&answers["predictions"], &json!([-0.84, -5]), 0.2);
    let lines = app.predict_csv(&model, rows).await;
    assert!(lines[0] == "prediction,clamped" && lines[2].ends_with(",true"), "{lines:?}");
}

#[tokio::test]
async fn four_rows_give_a_finite_quadratic() {
    let (app, file) = (App::start(), "a,b,y\n1,2,3.5\n2,1,4.5\n3,5,1.5\n4,4,9.5\n");
    for mode in ["multilayer", "combinatorial"] {
        let model = app.fit(file, gmdh(json!({"mode": mode}))).await;
        assert!(number(&model["metrics"]["train"]["rmse"]) < 3.0, "{model}");
    }
}
