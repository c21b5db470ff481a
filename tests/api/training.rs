use serde_json::{Value, json};

use crate::app::{App, assert_close, each, merged, number, without};
use crate::tables::{NEW_PENGUINS, PENGUINS, generate, noise, reversed};

fn species(more: Value) -> Value {
    merged(json!({"dataset": "penguins", "algorithm": "linear", "target": "species"}), more)
}

#[tokio::test]
async fn a_model_describes_itself() {
    let model = App::with_penguins().await.train(species(json!({"exclude": ["year"]}))).await;
    assert_eq!(model["task"], "classification");
    assert_eq!(model["classes"], json!(["Adelie", "Chinstrap", "Gentoo"]));
    assert_eq!(
        model["features"],
        json!([
            "island",
            "bill_length_mm",
            "bill_depth_mm",
            "flipper_length_mm",
            "body_mass_g",
            "sex"
        ])
    );
    assert_eq!(model["test"], json!({"method": "holdout", "fraction": 0.2, "refit": false}));
    let metrics = &model["metrics"];
    assert_eq!(
        (&metrics["train"]["rows"], each(&metrics["test"]["by_class"], "support")),
        (&json!(275), json!([30, 14, 25]))
    );
    assert_close(&metrics["baseline"]["accuracy"], &json!(30.0 / 69.0), 1e-12);
}

#[tokio::test]
async fn what_can_be_checked_is_refused_at_submission() {
    let app = App::with_penguins().await;
    let cases: [(Value, &str, &[&str]); 20] = [
        (json!({"algorithm": "mlp", "params": {"hiden": [32]}}), "/params/hiden", &["`hidden`"]),
        (
            json!({"algorithm": "mlp", "params": {"hidden": [32, 0]}}),
            "/params/hidden/1",
            &["at least 1"],
        ),
        (
            json!({"algorithm": "mlp", "params": {"activation": "rleu"}}),
            "/params/activation",
            &["`relu`"],
        ),
        (
            json!({"algorithm": "mlp", "params": {"learning_rate": 0}}),
            "/params/learning_rate",
            &["more than 0"],
        ),
        (json!({"algorithm": "knn", "params": {"k": "five"}}), "/params/k", &["whole number"]),
        (json!({"algorithm": "knn", "params": {"k": 300}}), "/params/k", &["275 training rows"]),
        (json!({"algorithm": "kmean"}), "/algorithm", &["`kmeans`"]),
        (json!({"algorithm": null}), "/algorithm", &["required"]),
        (json!({"targets": "species"}), "/targets", &["`target`"]),
        (json!({"target": "speceis"}), "/target", &["`species`"]),
        (json!({"target": null}), "/target", &["needs a `target`"]),
        (json!({"task": "regression"}), "/target", &["needs numbers"]),
        (json!({"task": "clustering"}), "/task", &["`classification`"]),
        (json!({"features": ["island", "species"]}), "/features/1", &["cannot be a feature"]),
        (json!({"preprocess": {"scale": "min-max"}}), "/preprocess/scale", &["`minmax`"]),
        (json!({"test": {"method": "holdout", "folds": 3}}), "/test/folds", &["kfold"]),
        (json!({"test": {"folds": 4}, "group": "island"}), "/test/folds", &["at most 3 folds"]),
        (json!({"order_by": "body_mass_g"}), "/order_by", &["has no `body_mass_g`"]),
        (json!({"order_by": "island"}), "/order_by", &["holds words"]),
        (json!({"order_by": "year", "group": "island"}), "/order_by", &["overlap in time"]),
    ];
    for (change, pointer, words) in cases {
        assert_eq!(
            app.try_train(species(change)).await.refused(422, words)["errors"][0]["pointer"],
            pointer
        );
    }
    app.try_train(species(json!({"dataset": "pengiuns"}))).await.refused(404, &["`penguins`"]);
    app.try_fit("x,y\n1,a\n2,a\n3,a\n", json!({"algorithm": "mlp", "target": "y"}))
        .await
        .refused(422, &["two classes"]);
    assert_eq!(app.get("/v1/jobs").await.json["items"], json!([]));
}

#[tokio::test]
async fn the_task_follows_the_target() {
    let app = App::with_penguins().await;
    let year = app.train(species(json!({"target": "year"}))).await;
    assert_eq!(
        (&year["classes"], each(&year["warnings"], "code")),
        (&json!([2007, 2008, 2009]), json!(["task_inferred"]))
    );
    assert_eq!(
        app.train(species(json!({"target": "year", "task": "regression"}))).await["warnings"],
        json!([])
    );
    let both = app.train(species(json!({"target": ["body_mass_g", "bill_depth_mm"]}))).await;
    assert_eq!(each(&both["metrics"]["test"]["by_target"], "target"), both["target"]);
    assert!(both["warnings"][0]["message"].as_str().unwrap().contains("2 of 344 rows"));
}

#[tokio::test]
async fn the_order_of_the_rows_changes_neither_classes_nor_answers() {
    let app = App::start();
    let request =
        json!({"algorithm": "linear", "target": "sex", "params": {"l2": 1}, "preprocess": {}});
    let (forward, backward) =
        (app.fit(PENGUINS, request.clone()).await, app.fit(reversed(PENGUINS), request).await);
    assert_eq!(
        (&forward["classes"], &backward["classes"]),
        (&json!(["female", "male"]), &json!(["female", "male"]))
    );
    assert_close(&forward["metrics"]["train"]["auc"], &backward["metrics"]["train"]["auc"], 1e-3);
}

#[tokio::test]
async fn identifiers_and_free_text_are_not_features() {
    let app = App::start();
    let file = generate(",Id,patient_id,x,paid,note,y", 50, |row, _| {
        format!("{row},{row},{},{row},{row},note {row},k{}", row / 2, row / 25)
    });
    let model = app.fit(&file, json!({"algorithm": "knn", "target": "y"})).await;
    assert_eq!(
        (&model["features"], each(&model["warnings"], "code")),
        (&json!(["x", "paid"]), json!(["columns_left_out"]))
    );
    assert_eq!(
        app.fit(&file, json!({"algorithm": "knn", "target": "y", "features": ["id"]})).await["features"],
        json!(["Id"])
    );
}

#[tokio::test]
async fn gaps_are_filled_from_the_training_rows_alone() {
    let app = App::start();
    let file = "day,x,y\n1,0,0.5\n2,2,2.5\n3,10,10.5\n4,,2.5\n5,1000,1000.5\n";
    for (impute, fill) in [("median", 2.5), ("mean", 4.5)] {
        let split =
            json!({"order_by": "day", "test": {"fraction": 0.4}, "preprocess": {"impute": impute}});
        let model = app
            .fit(
                file,
                merged(json!({"algorithm": "linear", "target": "y", "params": {"l2": 0}}), split),
            )
            .await;
        assert_close(
            &app.predict(&model, json!({"rows": [{"x": null}]})).await["predictions"],
            &json!([fill]),
            1e-6,
        );
        assert_close(&model["metrics"]["test"]["max_error"], &json!(fill - 2.5), 1e-6);
    }
}

#[tokio::test]
async fn cross_validation_keeps_each_answer_with_its_row() {
    let app = App::start();
    let file = generate("x,y", 100, |row, _| format!("{row},{}", row as f64 * 2.0 + 0.5));
    let model = app
        .fit(file, json!({"algorithm": "linear", "target": "y", "test": {"method": "kfold"}}))
        .await;
    let metrics = &model["metrics"];
    assert_eq!((&metrics["test"]["rows"], &metrics["train"]["rows"]), (&json!(100), &json!(100)));
    assert!(
        number(&metrics["test"]["max_error"]) < 1e-4
            && number(&metrics["baseline"]["r2"]).abs() < 1e-12
    );
}

#[tokio::test]
async fn a_group_keeps_twins_from_leaking_into_the_test() {
    let app = App::start();
    let twins = generate("nest,x,y", 200, |row, random| {
        format!("{row},{},{}", noise(random), noise(random))
    });
    let file = twins.clone() + twins.split_once('\n').unwrap().1;
    let request = json!({"algorithm": "knn", "params": {"k": 1}, "target": "y", "features": ["x"], "test": {"folds": 5}});
    let leaky = app.fit(&file, request.clone()).await;
    let honest = app.fit(&file, merged(request, json!({"group": "nest"}))).await;
    assert!(
        number(&leaky["metrics"]["test"]["r2"]) > 0.4
            && number(&honest["metrics"]["test"]["r2"]) < 0.0
    );
}

#[tokio::test]
async fn a_test_dataset_scores_as_an_evaluation_does() {
    let app = App::with_penguins().await;
    app.upload("some", reversed(PENGUINS).lines().take(150).collect::<Vec<_>>().join("\n")).await;
    let model = app.train(species(json!({"name": "m", "test": {"dataset": "some"}}))).await;
    let evaluation =
        app.post("/v1/models/m/evaluations?wait=60", json!({"dataset": "some"})).await.expect(201);
    assert_eq!(
        (&model["metrics"]["test"], &model["metrics"]["train"]["rows"]),
        (&without(&evaluation["metrics"], "curves"), &json!(344))
    );
    app.upload("unlabelled", NEW_PENGUINS).await;
    app.try_train(species(json!({"test": {"dataset": "unlabelled"}})))
        .await
        .refused(422, &["test dataset", "`species`"]);
}

#[tokio::test]
async fn a_diverging_fit_fails_and_the_last_good_version_is_served() {
    let app = App::with_penguins().await;
    let good = app.train(species(json!({"name": "m"}))).await;
    for (target, optimizer, rate) in
        [("body_mass_g", "sgd", 10.0), ("species", "sgd", 1e4), ("species", "adam", 1e6)]
    {
        let params = json!({"optimizer": optimizer, "learning_rate": rate});
        let request =
            species(json!({"name": "m", "algorithm": "mlp", "target": target, "params": params}));
        assert_eq!(
            app.try_train(request).await.refused(422, &["learning rate"])["code"],
            "fit_failed"
        );
    }
    let failed = app.get("/v1/models/m@2?wait=1").await.expect(200);
    assert_eq!(
        json!([failed["status"], failed["metrics"], failed["error"]["code"]]),
        json!(["failed", null, "fit_failed"])
    );
    app.post("/v1/models/m@2/predict", NEW_PENGUINS).await.refused(409, &["`failed`"]);
    let reply = app.post("/v1/models/m/predict", NEW_PENGUINS).await.expect(200);
    assert_eq!(
        (&reply["model"], each(&reply["warnings"], "code")),
        (&good["id"], json!(["newer_version"]))
    );
    assert_eq!(
        each(
            &app.get("/v1/models?status=failed&algorithm=mlp&dataset=penguins").await.json["items"],
            "version"
        ),
        json!([4, 3, 2])
    );
}

#[tokio::test]
async fn a_group_that_lasts_into_the_test_does_not_train_on_it() {
    let file = generate("patient,day,x,y", 100, |row, _| {
        format!("{},{},{row},{row}.5", row / 10, row / 10 * 5 + row % 10)
    });
    let request = json!({"algorithm": "linear", "target": "y", "group": "patient", "order_by": "day", "test": {}});
    let metrics = &App::start().fit(file, request).await["metrics"];
    assert_eq!((&metrics["train"]["rows"], &metrics["test"]["rows"]), (&json!(75), &json!(20)));
}

#[tokio::test]
async fn what_training_could_not_learn_from_a_column_has_no_effect() {
    let app = App::start();
    let file = generate("day,rounded,kind,y", 20, |row, _| {
        let (kind, y) = [("a", 100.5), ("b", 0.5), ("late", 0.5)]
            [usize::from(row % 4 == 3) + usize::from(row == 19)];
        format!("{row},{},{kind},{y}", if row % 7 == 0 { 0.1 + 0.2 } else { 0.3 })
    });
    let request = json!({"algorithm": "linear", "target": "y", "order_by": "day", "test": {}, "preprocess": {}});
    let reply =
        app.predict(&app.fit(file, request).await, "rounded,kind\n0.31,a\n0.3,\n0.3,late").await;
    assert_close(
        &json!([reply["predictions"][0], reply["predictions"][1]]),
        &json!([100.5, 100.5]),
        1e-3,
    );
    assert_eq!(each(&reply["warnings"], "code"), json!(["unseen_category"]));
}
