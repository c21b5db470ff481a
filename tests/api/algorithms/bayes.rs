//! `naive_bayes`, `gaussian_bayes` and `class_transform`.

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, merged, number, numbers};
use crate::tables::{BUYS_COMPUTER, IRIS, PENGUINS, generate, noise, two_gaussians};

fn iris(more: Value) -> Value {
    merged(json!({"target": IRIS.lines().next().unwrap().rsplit(',').next()}), more)
}

fn share(own: f64, other: f64) -> Value {
    json!(own / (own + other))
}

#[tokio::test]
async fn naive_bayes_counts_as_the_textbook_does_and_skips_what_is_missing() {
    let app = App::start();
    let fit = async |params| {
        app.fit(
            BUYS_COMPUTER,
            json!({"algorithm": "naive_bayes", "target": "buys_computer", "params": params}),
        )
        .await
    };
    let rows =
        "age,income,student,credit_rating\nyouth,medium,yes,fair\nyouth,,,\nyouth,untold,,\n";
    let found =
        app.predict(&fit(json!({"smoothing": 0})).await, rows).await["probabilities"].take();
    assert_close(
        &found[0][1],
        &share(9.0 * 2.0 * 4.0 * 6.0 * 6.0 / 6561.0, 5.0 * 3.0 * 2.0 * 1.0 * 2.0 / 625.0),
        1e-12,
    );
    assert_close(&json!([found[1], found[2]]), &json!([[0.6, 0.4], [0.6, 0.4]]), 1e-12);
    let found = app.predict(&fit(json!({"priors": {"yes": 0.25, "no": 0.75}})).await, rows).await;
    assert_close(&found["probabilities"][1][1], &share(0.25 * 3.0 / 12.0, 0.75 * 4.0 / 8.0), 1e-12);
}

#[tokio::test]
async fn posteriors_are_those_of_the_normal_and_student_densities() {
    let app = App::start();
    // The means are 2 and 7, and the variances 2 and 8.
    let file = "x,y\n0,a\n1,a\n2,a\n3,a\n4,a\n3,b\n5,b\n7,b\n9,b\n11,b\n";
    let normal = |gap: f64, variance: f64| (-gap * gap / variance / 2.0).exp() / variance.sqrt();
    let student = |gap: f64, variance: f64| {
        let scale = (5.0 * variance + 5.0) / 7.0 * 1.2;
        (1.0 + gap * gap / scale / 7.0).powi(-4) / scale.sqrt()
    };
    let gaussian = |covariance, estimate| json!({"algorithm": "gaussian_bayes", "params": {"covariance": covariance, "shrinkage": 0, "estimate": estimate}});
    let cases = [
        (json!({"algorithm": "naive_bayes"}), share(normal(2.0, 2.0), normal(3.0, 8.0))),
        (gaussian("full", "maximum_likelihood"), share(normal(2.0, 2.0), normal(3.0, 8.0))),
        (gaussian("diagonal", "maximum_likelihood"), share(normal(2.0, 2.0), normal(3.0, 8.0))),
        (gaussian("shared", "maximum_likelihood"), share(normal(2.0, 5.0), normal(3.0, 5.0))),
        (gaussian("full", "bayesian"), share(student(2.0, 2.0), student(3.0, 8.0))),
        (gaussian("diagonal", "bayesian"), share(student(2.0, 2.0), student(3.0, 8.0))),
    ];
    for (request, expected) in cases {
        let model = app.fit(file, merged(request, json!({"target": "y"}))).await;
        assert_close(&app.predict(&model, "x\n4\n").await["probabilities"][0][0], &expected, 1e-9);
    }
}

#[tokio::test]
async fn discriminants_miss_the_three_known_irises_and_report_in_centimetres() {
    let app = App::start();
    for covariance in ["shared", "full"] {
        let model = app.fit(IRIS, iris(json!({"algorithm": "gaussian_bayes", "params": {"covariance": covariance, "shrinkage": 0}}))).await;
        assert_eq!(
            model["metrics"]["train"]["confusion"],
            json!([[50, 0, 0], [0, 48, 2], [0, 1, 49]])
        );
        let setosa = &app.details(&model).await["classes"][0];
        assert_close(
            &setosa["mean"].as_object().unwrap().values().cloned().collect(),
            &json!([5.006, 3.428, 1.462, 0.246]),
            1e-9,
        );
        assert!(
            covariance == "shared"
                || (number(&setosa["covariance"][0][1]) - 0.097_232).abs() < 1e-6,
            "{setosa}"
        );
    }
}

#[tokio::test]
async fn the_covariance_is_chosen_by_what_the_classes_need() {
    let app = App::start();
    let crossed = generate("x,y,kind", 600, |row, random| {
        let x = noise(random);
        format!("{x},{},k{}", [x, -x][row % 2] + 0.3 * noise(random), row % 2)
    });
    let model = app.fit(crossed, json!({"algorithm": "gaussian_bayes", "target": "kind"})).await;
    assert!(
        model["params"]["covariance"] == "full"
            && number(&model["metrics"]["train"]["accuracy"]) > 0.85,
        "{model}"
    );
}

#[tokio::test]
async fn singular_classes_and_any_units_give_the_same_finite_answers() {
    let app = App::start();
    let file = |unit: f64| {
        let row =
            |(x, y, kind): (f64, f64, &str)| format!("{:e},{},{y},{kind}\n", x * unit, 2.0 * x);
        let rows = [
            (1.0, 5.0, "a"),
            (2.0, 5.0, "a"),
            (3.0, 5.0, "a"),
            (10.0, 6.0, "lone"),
            (20.0, 5.0, "c"),
            (22.0, 7.0, "c"),
        ];
        format!("x,twice,y,kind\n{}", rows.map(row).concat())
    };
    let mut requests = vec![json!({"algorithm": "naive_bayes"})];
    for covariance in ["full", "shared", "diagonal"] {
        let request = |estimate| json!({"algorithm": "gaussian_bayes", "params": {"covariance": covariance, "shrinkage": 0, "estimate": estimate}});
        requests.extend(["maximum_likelihood", "bayesian"].map(request));
    }
    for request in requests {
        let mut answers = Vec::new();
        for unit in [1.0, 1e-9, 1e200] {
            answers.push(
                app.predict(
                    &app.fit(file(unit), merged(request.clone(), json!({"target": "kind"}))).await,
                    file(unit),
                )
                .await,
            );
            assert_eq!(
                answers[answers.len() - 1]["predictions"],
                json!(["a", "a", "a", "lone", "c", "c"]),
                "{request}"
            );
            assert_close(
                &answers[answers.len() - 1]["probabilities"],
                &answers[0]["probabilities"],
                1e-5,
            );
        }
    }
}

#[tokio::test]
async fn priors_move_the_boundary_and_must_be_a_distribution() {
    let (app, file) = (App::start(), two_gaussians(40_000, 2, 1));
    for (algorithm, more) in
        [("naive_bayes", json!({})), ("gaussian_bayes", json!({})), ("pnn", json!({"spread": 0.2}))]
    {
        let request = |priors: Value| json!({"algorithm": algorithm, "target": "state", "params": merged(more.clone(), json!({"priors": priors}))});
        let model = app.fit(&file, request(json!({"ok": 0.9, "fault": 0.1}))).await;
        assert_eq!(
            app.predict(&model, "x\n2.0\n2.2\n").await["predictions"],
            json!(["ok", "fault"])
        );
        for (priors, words) in [
            (json!([0.5, 0.6]), "sum to 1.1"),
            (json!({"ok": 1}), "misses `fault`"),
            (json!("even"), "`equal`"),
        ] {
            app.try_fit("x,state\n1,ok\n2,fault\n", request(priors))
                .await
                .refused(422, &["priors", words]);
        }
    }
    let base = json!({"algorithm": "naive_bayes", "params": {"priors": {"Adelie": 0.1, "Chinstrap": 0.3, "Gentoo": 0.6}}});
    let model = app
        .fit(
            PENGUINS,
            json!({"algorithm": "pairwise", "target": "species", "params": {"base": base}}),
        )
        .await;
    let last = &app.details(&model).await["pairs"][2]["model"]["details"]["classes"];
    assert_close(&each(last, "prior"), &json!([1.0 / 3.0, 2.0 / 3.0]), 1e-12);
}

#[tokio::test]
async fn feature_weights_go_by_the_spread_within_classes() {
    let app = App::start();
    // Within each class, x deviates by 1 and y by 2.
    let file = "x,y,kind\n-1,-2,a\n1,2,a\n9,2,b\n11,-2,b\n";
    for (constraint, [x, y]) in [("sum", [0.8, 0.2]), ("product", [2_f64.sqrt(), 0.5_f64.sqrt()])] {
        let model = app.fit(file, json!({"algorithm": "class_transform", "target": "kind", "params": {"constraint": constraint}})).await;
        let details = app.details(&model).await;
        assert_close(&details["weights"], &json!({"x": x, "y": y}), 1e-12);
        assert_close(&details["before"], &json!({"within_class": 20, "between_class": 110}), 1e-9);
        assert_close(
            &details["after"],
            &json!({"within_class": 4.0 * x * x + 16.0 * y * y, "between_class": 102.0 * x * x + 8.0 * y * y}),
            1e-9,
        );
        assert_close(
            &app.predict(&model, "x,y\n6,1\n").await["predictions"],
            &json!([[x, y]]),
            1e-12,
        );
    }
}

#[tokio::test]
async fn fishers_discriminants_of_the_irises_are_the_published_ones() {
    let app = App::start();
    let details =
        app.details(&app.fit(IRIS, iris(json!({"algorithm": "class_transform"}))).await).await;
    assert_close(&each(&details["components"], "eigenvalue"), &json!([32.1919, 0.2854]), 1e-4);
    let loadings =
        details["components"][0]["loadings"].as_object().unwrap().values().cloned().collect();
    assert_close(&loadings, &json!([-0.8294, -1.5345, 2.2012, 2.8105]), 1e-4);
    assert_close(&details["after"]["within_class"], &json!(4), 1e-5);
    app.try_fit(IRIS, iris(json!({"algorithm": "class_transform", "params": {"components": 3}})))
        .await
        .refused(422, &["at most 2"]);
    app.try_fit(IRIS, json!({"algorithm": "class_transform"})).await.refused(422, &["`target`"]);
}

#[tokio::test]
async fn a_class_transform_helps_the_learner_after_it_and_sees_no_test_row() {
    let app = App::start();
    let table = |signal: f64| {
        generate(
            &(0..60).fold("kind,x".to_owned(), |header, at| format!("{header},n{at}")),
            240,
            |row, random| {
                let start =
                    format!("k{},{:.3}", row % 2, signal * (row % 2) as f64 + noise(random));
                (0..60).fold(start, |line, _| format!("{line},{:.3}", noise(random)))
            },
        )
    };
    let mut scores = Vec::new();
    let weights = json!({"algorithm": "class_transform", "params": {"method": "weights"}});
    for (signal, extract) in [
        (6.0, json!(null)),
        (6.0, json!("class_transform")),
        (6.0, weights),
        (0.0, json!("class_transform")),
    ] {
        let request = json!({"algorithm": "knn", "params": {"k": 1}, "target": "kind", "preprocess": {"extract": extract}, "test": {"folds": 4}});
        scores.push(app.fit(table(signal), request).await["metrics"]["test"]["accuracy"].take());
    }
    let scores = numbers(&scores.into());
    assert!(
        scores[0] < 0.85 && scores[1] > 0.95 && scores[2] > 0.95 && scores[3] < 0.6,
        "{scores:?}"
    );
    let request = json!({"algorithm": "linear", "target": "body_mass_g", "preprocess": {"extract": "class_transform"}});
    app.try_fit(PENGUINS, request).await.refused(422, &["only before a classifier"]);
}
