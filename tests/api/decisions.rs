//! Decision rules, risk, calibration and curves.

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, merged, number, numbers, path};
use crate::tables::{IRIS, PENGUINS, generate, grid, noise, two_gaussians};

const NINE_TO_ONE: &str = r#"{"fault":9,"ok":1}"#;

/// The least `x` that is taken for a fault.
async fn boundary(app: &App, model: &Value, query: &str) -> f64 {
    let reply =
        app.post(&path(model, &format!("/predict{query}")), grid(0.0, 4.0, 4000)).await.expect(200);
    reply["predictions"].as_array().unwrap().iter().position(|class| class == "fault").unwrap()
        as f64
        / 1000.0
}

fn on_faults(more: Value) -> Value {
    let params = json!({"covariance": "shared"});
    merged(
        json!({"dataset": "faults", "algorithm": "gaussian_bayes", "target": "state", "params": params, "test": {"method": "none"}}),
        more,
    )
}

#[tokio::test]
async fn each_rule_finds_its_textbook_boundary() {
    let (app, fresh) = (App::start(), two_gaussians(100_000, 10, 2));
    app.upload("faults", two_gaussians(200_000, 10, 1)).await;
    let rules = [
        (json!(null), 2.099),
        (json!({"loss": {"fault": 9, "ok": 1}}), 1.0),
        (json!({"rule": "min_risk", "loss": [[0, 9], [1, 0]]}), 1.0),
        (json!({"loss": {"ok": {"fault": 1}, "fault": {"ok": 9, "fault": 0}}}), 1.0),
        (json!({"rule": "minimax"}), 1.0),
        (json!({"positive": "fault", "alpha": 0.05}), 1.645),
        (json!({"positive": "fault", "threshold": 0.1}), 1.0),
    ];
    let mut models = Vec::new();
    for (decision, expected) in rules {
        models.push(app.train(on_faults(json!({"decision": decision}))).await);
        let found = boundary(&app, &models[models.len() - 1], "").await;
        assert!((found - expected).abs() < 0.04, "{decision} parts at {found}");
    }
    let risky = app.evaluate(&models[1], &fresh, "").await;
    assert_close(
        &json!([risky["risk"], each(&risky["by_class"], "risk")]),
        &json!([0.286, [1.428, 0.159]]),
        0.06,
    );
    assert_close(
        &each(&app.evaluate(&models[4], &fresh, "").await["by_class"], "risk"),
        &json!([0.159, 0.159]),
        0.012,
    );
    assert_close(&app.details(&models[4]).await["decision"]["priors"], &json!([0.5, 0.5]), 0.02);
    let held = app.evaluate(&models[5], &fresh, "").await;
    assert_close(&held["false_alarm_rate"], &json!(0.048), 0.004);
    assert_close(&held["power"], &json!(0.639), 0.02);

    let priced =
        app.evaluate(&models[5], &fresh, &format!("&rule=neyman_pearson&loss={NINE_TO_ONE}")).await;
    assert!(
        priced["confusion"] == held["confusion"]
            && number(&priced["risk"]) > 4.0 * number(&held["risk"])
    );
    let threshold = &app.details(&models[5]).await["decision"]["threshold"];
    assert_eq!(
        boundary(&app, &models[5], &format!("?threshold={threshold}")).await,
        boundary(&app, &models[5], "").await
    );
    for class_weights in [json!("balanced"), json!({"fault": 9})] {
        let model = app.train(on_faults(json!({"class_weights": class_weights}))).await;
        assert!((boundary(&app, &model, "").await - 1.0).abs() < 0.02);
    }
}

#[tokio::test]
async fn a_prediction_or_an_evaluation_can_bring_another_rule() {
    let app = App::start();
    app.upload("faults", two_gaussians(20_000, 10, 1)).await;
    let plain = app.train(on_faults(json!({}))).await;
    let costly = app.train(on_faults(json!({"decision": {"loss": {"fault": 9, "ok": 1}}}))).await;
    let [usual, careful] = [boundary(&app, &plain, "").await, boundary(&app, &costly, "").await];
    assert_eq!(boundary(&app, &plain, &format!("?loss={NINE_TO_ONE}")).await, careful);
    assert_eq!(boundary(&app, &plain, "?positive=fault&threshold=0.1").await, careful);
    assert_eq!(boundary(&app, &costly, "?rule=min_error").await, usual);

    let body = json!({"rows": [{"x": 1.5}], "decision": {"loss": {"fault": 9, "ok": 1}}});
    assert_eq!(app.predict(&plain, &body).await["predictions"], json!(["fault"]));
    let own = app.evaluate(&costly, json!({"dataset": "faults"}), "").await;
    assert_eq!(
        app.evaluate(&plain, json!({"dataset": "faults", "decision": body["decision"]}), "").await,
        own
    );
    let unheeded = app.evaluate(&costly, json!({"dataset": "faults"}), "&rule=min_error").await;
    assert!(number(&unheeded["risk"]) > 1.5 * number(&own["risk"]));

    app.post(&path(&plain, "/predict?reject=0.1"), &body).await.refused(422, &["body", "query"]);
    let late = json!({"rows": [{"x": 1}], "decision": {"alpha": 0.05}});
    app.post(&path(&plain, "/predict"), &late)
        .await
        .refused(422, &["neyman_pearson", "in training"]);
    app.post("/v1/datasets", late).await.refused(422, &["decision"]);
}

#[tokio::test]
async fn rows_too_risky_to_decide_get_null() {
    let app = App::start();
    app.upload("faults", two_gaussians(40_000, 2, 1)).await;
    let model = app.train(on_faults(json!({"decision": {"reject": 0.2}}))).await;
    // The posterior lies between 0.2 and 0.8 within ln(4)/2 of 1.
    let rows = "x\n0.25\n0.36\n1.64\n1.75\n";
    assert_eq!(app.predict(&model, rows).await["predictions"], json!(["ok", null, null, "fault"]));
    assert!(app.predict_csv(&model, rows).await[2].starts_with(",0."));
    let metrics = app.evaluate(&model, json!({"dataset": "faults"}), "").await;
    let found = json!([
        metrics["reject_rate"],
        metrics["risk"],
        metrics["accuracy"],
        metrics["accuracy_when_decided"]
    ]);
    assert_close(&found, &json!([0.334, 0.112, 0.621, 0.932]), 0.01);
}

/// Half of the features are noise, and the base fits its own rows without an error.
#[tokio::test]
async fn false_alarms_stay_within_alpha_on_fresh_rows_over_a_base_that_overfits() {
    const TRIALS: usize = 40;
    let app = App::start();
    let table = |rows: usize, seed: u64| {
        generate("x,a,b,c,state", rows, |row, random| {
            if row == 0 {
                *random = trainyard::math::random::seeded(seed);
            }
            let [x, a, b, c] = [(); 4].map(|()| noise(random));
            format!(
                "{:.4},{a:.4},{b:.4},{c:.4},{}",
                x + 2.0 * f64::from(row % 4 == 0),
                if row % 4 == 0 { "fault" } else { "ok" }
            )
        })
    };
    app.upload("fresh", table(20_000, 200_000)).await;
    let bases =
        [("knn", json!({"k": 15, "weights": "distance"})), ("pnn", json!({"spread": 0.15}))];
    for (algorithm, params) in bases {
        let (mut rates, mut power) = (Vec::new(), 0.0);
        for trial in 0..TRIALS {
            let request = json!({"algorithm": algorithm, "params": params, "target": "state", "decision": {"positive": "fault", "alpha": 0.05}});
            let model = app
                .fit(
                    table(1200, trial as u64),
                    merged(request, json!({"test": {"dataset": "fresh"}})),
                )
                .await;
            rates.push(number(&model["metrics"]["test"]["false_alarm_rate"]));
            power += number(&model["metrics"]["test"]["power"]) / TRIALS as f64;
        }
        let (over, mean) = (
            rates.iter().filter(|&&rate| rate > 0.05).count(),
            rates.iter().sum::<f64>() / TRIALS as f64,
        );
        assert!(
            over <= 7 && (0.025..0.045).contains(&mean) && power > 0.25,
            "{algorithm}: {over} over, mean {mean}, power {power}"
        );
    }
}

#[tokio::test]
async fn minimax_evens_the_risks_of_several_classes_under_a_loss() {
    let app = App::start();
    let file = generate("x,kind", 30_000, |row, random| {
        let class = [0, 0, 0, 0, 0, 0, 1, 1, 1, 2][row % 10];
        format!("{:.4},k{class}", 2.0 * f64::from(class) + noise(random))
    });
    let decision = json!({"rule": "minimax", "loss": {"k0": 1, "k1": 1, "k2": 3}});
    let model = app
        .fit(&file, json!({"algorithm": "naive_bayes", "target": "kind", "decision": decision}))
        .await;
    let risks = numbers(&each(&app.evaluate(&model, &file, "").await["by_class"], "risk"));
    assert!(risks.iter().all(|risk| (risk - risks[0]).abs() < 0.06), "{risks:?}");
}

#[tokio::test]
async fn calibration_mends_probabilities_that_count_one_feature_five_times() {
    let app = App::start();
    let copies = |file: String| {
        let rows = file.lines().skip(1).map(|line| line.split_once(',').unwrap());
        rows.fold("a,b,c,d,e,state\n".to_owned(), |file, (x, state)| {
            file + &format!("{x},{x},{x},{x},{x},{state}\n")
        })
    };
    let (file, fresh) = (copies(two_gaussians(6000, 4, 1)), copies(two_gaussians(20_000, 4, 2)));
    for (calibration, is_true) in [("none", false), ("sigmoid", true), ("isotonic", true)] {
        let model = app
            .fit(
                &file,
                json!({"algorithm": "naive_bayes", "target": "state", "calibration": calibration}),
            )
            .await;
        let metrics = app.evaluate(&model, &fresh, "").await;
        let bins = metrics["curves"][0]["calibration"].as_array().unwrap();
        let gap: f64 = bins
            .iter()
            .map(|bin| {
                number(&bin["rows"]) * (number(&bin["predicted"]) - number(&bin["observed"])).abs()
            })
            .sum();
        assert_eq!(
            gap / 20_000.0 < 0.015 && number(&metrics["log_loss"]) < 0.32,
            is_true,
            "{calibration}: {gap}, {}",
            metrics["log_loss"]
        );
    }
}

#[tokio::test]
async fn calibration_never_turns_the_ranking_over_and_certainty_does_not_hide_it() {
    let app = App::start();
    let file = "x,y\n1,a\n2,a\n3,a\n4,a\n5,a\n6,a\n3.5,b\n7,b\n";
    let request = json!({"algorithm": "gaussian_bayes", "target": "y", "calibration": "sigmoid"});
    let shares =
        app.predict(&app.fit(file, request).await, "x\n1\n7\n").await["probabilities"].take();
    assert!(number(&shares[0][1]) < number(&shares[1][1]), "{shares}");

    let sure = app
        .fit("x,y\n0,a\n1,a\n5,b\n6,b\n", json!({"algorithm": "naive_bayes", "target": "y"}))
        .await;
    assert_eq!(app.evaluate(&sure, "x,y\n8,a\n9,b\n", "").await["auc"], 1.0);
}

#[tokio::test]
async fn curves_and_intervals_match_a_worked_example() {
    let app = App::start();
    let counts = "x,y,n\na,0,9\na,1,1\nb,0,6\nb,1,4\nc,0,2\nc,1,8\n";
    let model = app.fit(counts, json!({"algorithm": "naive_bayes", "target": "y", "weight": "n", "params": {"smoothing": 0}})).await;
    let metrics = app.evaluate(&model, "x,y\na,0\nb,0\nb,1\nc,1\nc,0\nc,1\n", "").await;
    let (curves, third) = (&metrics["curves"][1], 1.0 / 3.0);
    assert_close(&each(&curves["roc"], "threshold"), &json!([null, 0.8, 0.4, 0.1]), 1e-12);
    assert_close(
        &each(&curves["roc"], "false_positive_rate"),
        &json!([0, third, 2.0 * third, 1]),
        1e-12,
    );
    assert_close(
        &each(&curves["roc"], "true_positive_rate"),
        &json!([0, 2.0 * third, 1, 1]),
        1e-12,
    );
    assert_close(
        &each(&curves["precision_recall"], "precision"),
        &json!([2.0 * third, 0.6, 0.5]),
        1e-12,
    );
    assert_close(
        &json!([curves["auc"], curves["average_precision"]]),
        &json!([13.0 / 18.0, 4.0 / 9.0 + 0.2]),
        1e-12,
    );
    assert_close(&each(&curves["calibration"], "observed"), &json!([0, 0.5, 2.0 * third]), 1e-12);
    assert_close(&metrics["accuracy_interval"], &json!([0.29999, 0.90323]), 1e-5);
    app.get(&path(&model, "/curves")).await.refused(422, &["evaluations"]);

    let tested = app
        .fit(
            two_gaussians(20_000, 2, 1),
            json!({"algorithm": "linear", "target": "state", "test": {}}),
        )
        .await;
    let curves = &app.get(&path(&tested, "/curves")).await.expect(200)["curves"][1];
    assert_eq!(
        (&curves["auc"], tested["metrics"]["test"].get("curves")),
        (&tested["metrics"]["test"]["auc"], None)
    );
    let roc = curves["roc"].as_array().unwrap();
    assert!((150..=202).contains(&roc.len()) && roc[roc.len() - 1]["false_positive_rate"] == 1.0);
}

#[tokio::test]
async fn the_interval_of_the_rmse_holds_the_truth_about_19_times_in_20() {
    let app = App::start();
    let model = app
        .fit(
            "x,y\n0,0.0\n1,0.5\n2,1.0\n",
            json!({"algorithm": "linear", "target": "y", "params": {"l2": 0}}),
        )
        .await;
    let file = generate("x,y", 200 * 50, |_, random| format!("0,{:.4}", 3.0 * noise(random)));
    let mut held = 0;
    for rows in Vec::from_iter(file.lines().skip(1)).chunks(50) {
        let interval = numbers(
            &app.evaluate(&model, format!("x,y\n{}", rows.join("\n")), "").await["rmse_interval"],
        );
        held += usize::from((interval[0]..interval[1]).contains(&3.0));
    }
    assert!((183..=198).contains(&held), "{held} of 200");
}

#[tokio::test]
async fn what_cannot_be_decided_is_refused_by_name() {
    let app = App::with_penguins().await;
    let all = |cost: Value| json!({"loss": {"Adelie": cost, "Chinstrap": 1, "Gentoo": 1}});
    let cases: [(Value, &str, &[&str]); 14] = [
        (json!({"loss": {"Adelie": 1, "Gentoo": 2}}), "/loss", &["misses", "Chinstrap"]),
        (all(json!({"Gentoo": 1})), "/loss/Adelie", &["misses", "Chinstrap"]),
        (all(json!(-1)), "/loss/Adelie", &["at least 0"]),
        (all(json!({"Gento": 1})), "/loss/Adelie/Gento", &["`Gentoo`?"]),
        (json!({"loss": [[0, 1], [1, 0]]}), "/loss", &["2 entries", "Adelie"]),
        (json!({"loss": [0, 0, 0]}), "/loss", &["is 0"]),
        (json!({"alpha": 0.05, "positive": "Emperor"}), "/positive", &["Emperor", "Adelie"]),
        (json!({"alpha": 0.05}), "/positive", &["Gentoo"]),
        (json!({"alpha": 0.001, "positive": "Gentoo"}), "/alpha", &["999 rows", "raise `alpha`"]),
        (json!({"alpha": 0.02, "confidence": 0.99, "positive": "Gentoo"}), "/alpha", &["228 rows"]),
        (json!({"rule": "neyman_pearson", "positive": "Gentoo"}), "/alpha", &["needs `alpha`"]),
        (json!({"rule": "minimax", "reject": 0.1}), "/reject", &["min_risk"]),
        (json!({"rule": "minmax"}), "/rule", &["`minimax`?"]),
        (json!({"aplha": 0.1}), "/aplha", &["`alpha`?"]),
    ];
    let request = json!({"dataset": "penguins", "algorithm": "linear", "target": "species"});
    for (decision, pointer, words) in cases {
        let problem = app
            .try_train(merged(request.clone(), json!({"decision": decision})))
            .await
            .refused(422, words);
        assert_eq!(problem["errors"][0]["pointer"], format!("/decision{pointer}"));
    }
    let others: [(Value, &[&str]); 3] = [
        (json!({"target": "body_mass_g", "decision": {"reject": 1}}), &["Only a classifier"]),
        (json!({"class_weights": {"Adele": 2}}), &["`Adelie`?"]),
        (json!({"class_weights": {"Adelie": 0}}), &["more than 0"]),
    ];
    for (more, words) in others {
        app.try_train(merged(request.clone(), more)).await.refused(422, words);
    }
    assert_eq!(app.get("/v1/jobs").await.json["items"], json!([]));
    let lone = json!({"algorithm": "knn", "target": "y", "decision": {"rule": "minimax"}});
    app.try_fit("x,y\n1,a\n2,b\n", lone).await.refused(422, &["held out"]);
}

#[tokio::test]
async fn every_classifier_takes_every_rule_and_keeps_it_through_a_restart() {
    let mut app = App::start();
    let rules = [
        json!({"decision": {"rule": "minimax"}, "test": {"folds": 2}}),
        json!({"decision": {"alpha": 0.2, "positive": "virginica"}, "calibration": "sigmoid"}),
        json!({"decision": {"reject": 0.3}, "calibration": "isotonic", "class_weights": "balanced"}),
    ];
    let target = IRIS.lines().next().unwrap().rsplit(',').next().unwrap();
    let mut answers = Vec::new();
    for algorithm in app.get("/v1/algorithms").await.json["items"].as_array().unwrap() {
        let quick = match algorithm["name"].as_str().unwrap() {
            "mlp" => json!({"hidden": [4], "l2": 0.1}),
            "pairwise" | "cascade" => json!({"base": "linear"}),
            _ => json!({}),
        };
        for rule in rules.iter().filter(|_| algorithm["tasks"][0] == "classification") {
            let model = app
                .fit(
                    IRIS,
                    merged(
                        rule.clone(),
                        json!({"algorithm": algorithm["name"], "params": quick, "target": target, "preprocess": {}}),
                    ),
                )
                .await;
            assert!(number(&model["metrics"]["train"]["accuracy"]) > 0.8, "{model}");
            answers.push((app.predict(&model, IRIS).await, model));
        }
    }
    app.crash_and_restart();
    for (answer, model) in answers {
        assert_eq!(app.predict(&model, IRIS).await, answer);
    }
    let number = app.fit(PENGUINS, json!({"algorithm": "linear", "target": "body_mass_g"})).await;
    app.post(&path(&number, "/predict?threshold=0.5"), PENGUINS)
        .await
        .refused(422, &["Only a classifier"]);
}
