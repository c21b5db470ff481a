//! Rows that count more than others.

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, merged, number, path};
use crate::tables::{generate, noise};

/// A table with a column `n`, and the same with each row written `n` times.
fn counted_and_repeated() -> [String; 2] {
    let counted = generate("n,x,word,kind,size", 60, |row, random| {
        let x = noise(random) + (row % 2) as f64;
        format!(
            "{},{x:.2},w{},k{},{:.2}",
            row * row % 7 % 4,
            row % 3,
            row % 2,
            x * x + noise(random)
        )
    });
    let times = |line: &str| line[..1].parse().unwrap_or(1);
    let repeated = counted
        .lines()
        .flat_map(|line| std::iter::repeat_n(format!("{line}\n"), times(line)))
        .collect();
    [counted, repeated]
}

#[tokio::test]
async fn a_weight_is_a_number_of_repeats() {
    let (app, [counted, repeated]) = (App::start(), counted_and_repeated());
    let requests = [
        ("linear", "size", json!({"l2": 3})),
        ("linear", "kind", json!({"l2": 3})),
        ("naive_bayes", "kind", json!({})),
        (
            "gaussian_bayes",
            "kind",
            json!({"covariance": "full", "shrinkage": 0.1, "estimate": "bayesian"}),
        ),
        ("gaussian_bayes", "kind", json!({"covariance": "diagonal", "shrinkage": 0})),
        ("pnn", "kind", json!({"spread": 0.5})),
        ("grnn", "size", json!({"spread": 0.5})),
        ("density", "kind", json!({"bandwidth": 0.5})),
        ("density", "kind", json!({"bins": 4})),
        ("density", "kind", json!({"terms": 4})),
        ("density", "kind", json!({"moments": 2})),
        ("class_transform", "kind", json!({"shrinkage": 0.1})),
        ("pairwise", "kind", json!({"base": "naive_bayes"})),
    ];
    for (algorithm, target, params) in requests {
        let request = json!({"algorithm": algorithm, "target": target, "params": params, "features": ["x", "word"]});
        let weighed = app.fit(&counted, merged(request.clone(), json!({"weight": "n"}))).await;
        let plain = app.fit(&repeated, request).await;
        let [found, expected] =
            [app.predict(&weighed, &repeated).await, app.predict(&plain, &repeated).await];
        assert_close(
            &json!([found["predictions"], found["probabilities"]]),
            &json!([expected["predictions"], expected["probabilities"]]),
            1e-3,
        );
        let scores = app.evaluate(&weighed, &counted, "&weight=n").await;
        for name in [
            "accuracy",
            "auc",
            "mcc",
            "log_loss",
            "confusion",
            "rmse",
            "mae",
            "r2",
            "log_likelihood",
        ] {
            assert_close(&scores[name], &plain["metrics"]["train"][name], 1e-3);
            assert_close(&scores[name], &weighed["metrics"]["train"][name], 1e-12);
        }
    }
}

#[tokio::test]
async fn heavy_rows_outweigh_light_ones_in_every_learner_that_takes_weights() {
    let app = App::start();
    let file = generate("w,x,kind,size", 400, |row, random| {
        format!(
            "{},{:.3},{}",
            [0.009, 0.001][row % 2],
            noise(random),
            ["heavy,0.5", "light,10.5"][row % 2]
        )
    });
    let mut requests = Vec::from_iter(
        ["adam", "lbfgs", "lm"]
            .map(|x| json!({"algorithm": "mlp", "params": {"optimizer": x, "hidden": [2]}})),
    );
    requests.push(json!({"algorithm": "knn", "params": {"k": 200}}));
    for request in requests {
        let fit = async |target| {
            app.fit(
                &file,
                merged(
                    request.clone(),
                    json!({"target": target, "weight": "w", "features": ["x"]}),
                ),
            )
            .await
        };
        assert_close(
            &app.predict(&fit("size").await, "x\n0\n").await["predictions"],
            &json!([1.5]),
            0.4,
        );
        assert_close(
            &app.predict(&fit("kind").await, "x\n0\n").await["probabilities"],
            &json!([[0.9, 0.1]]),
            0.04,
        );
    }
    let model = app
        .fit(
            &file,
            json!({"algorithm": "perceptron", "target": "kind", "weight": "w", "features": ["x"]}),
        )
        .await;
    assert!(number(&model["metrics"]["train"]["accuracy"]) > 0.89);
    let unweighed = app.post(&path(&model, "/evaluations?wait=60"), &file).await.expect(201);
    assert_eq!(each(&unweighed["warnings"], "code"), json!(["not_weighted"]));
}

#[tokio::test]
async fn a_table_of_counts_loses_none_to_the_test() {
    let (app, file) = (App::start(), "x,y,w\np,no,9000\np,yes,100\nq,no,1000\nq,yes,900\n");
    let model = app
        .fit(file, json!({"algorithm": "naive_bayes", "target": "y", "weight": "w", "test": {}}))
        .await;
    assert_close(
        &app.predict(&model, "x\nq\n").await["probabilities"][0][1],
        &json!(9.0 / 19.0),
        0.001,
    );
}

#[tokio::test]
async fn weights_that_cannot_count_are_refused() {
    let app = App::start();
    let cases: [(&str, Value, &[&str]); 6] = [
        ("-1", json!({}), &["Row 2", "`w`"]),
        ("", json!({}), &["Row 2", "`w`"]),
        ("0", json!({}), &["only the class"]),
        ("1", json!({"weight": "y"}), &["numbers"]),
        ("1", json!({"algorithm": "gmdh"}), &["`gmdh` cannot weigh"]),
        ("1", json!({"algorithm": "pairwise", "params": {"base": "rbf"}}), &["`rbf` cannot weigh"]),
    ];
    for (weight, more, words) in cases {
        let request = merged(json!({"algorithm": "linear", "target": "y", "weight": "w"}), more);
        app.try_fit(format!("x,y,w\n1,a,1\n2,b,{weight}\n3,a,2\n"), request)
            .await
            .refused(422, words);
    }
}
