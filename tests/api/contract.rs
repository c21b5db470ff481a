//! What holds for every algorithm. A new one is tested here by being in the registry.

use serde_json::{Value, json};

use crate::app::{App, assert_close, job_path, merged, number, path};
use crate::tables::{PENGUINS, generate, noise};

/// A request for each task of each algorithm, with the given target for each task.
async fn requests(app: &App, classes: &str, numbers: &str) -> Vec<Value> {
    let algorithms = app.get("/v1/algorithms").await.expect(200);
    let mut requests = Vec::new();
    for algorithm in algorithms["items"].as_array().unwrap() {
        for task in algorithm["tasks"].as_array().unwrap() {
            let target = if task == "regression" { numbers } else { classes };
            requests.push(json!({"algorithm": algorithm["name"], "task": task, "target": target}));
        }
    }
    requests
}

fn answers(reply: &Value) -> Value {
    json!([reply["predictions"], reply["probabilities"]])
}

#[tokio::test]
async fn every_parameter_is_described() {
    for algorithm in App::start().get("/v1/algorithms").await.json["items"].as_array().unwrap() {
        assert_ne!(algorithm["summary"], "");
        for (name, param) in algorithm["params"]["properties"].as_object().unwrap() {
            assert!(param["description"].is_string(), "{name} of {}", algorithm["name"]);
        }
    }
}

#[tokio::test]
async fn defaults_learn_and_answers_survive_a_crash_bit_for_bit() {
    let mut app = App::with_penguins().await;
    let mut trained = Vec::new();
    for request in requests(&app, "species", "body_mass_g").await {
        let model = app.train(merged(request, json!({"dataset": "penguins"}))).await;
        let (part, metric, least) = match model["task"].as_str().unwrap() {
            // A penguin's measurements go together, which this one takes no account of.
            "classification" if model["algorithm"] == "naive_bayes" => ("test", "accuracy", 0.93),
            "classification" => ("test", "accuracy", 0.95),
            "regression" => ("test", "r2", 0.8),
            "transform" if model["algorithm"] == "class_transform" => {
                ("train", "explained_variance", 0.2)
            }
            "transform" => ("train", "explained_variance", 0.94),
            "density" => ("train", "log_likelihood", -20.0),
            _ => ("train", "nmi", 0.35),
        };
        assert!(number(&model["metrics"][part][metric]) > least, "{model}");
        // These belong to other ways to cut or to estimate, which a model need not use.
        let is_optional = |name: &str| {
            matches!(
                (model["algorithm"].as_str().unwrap(), name),
                ("agglomerative" | "divisive", "height")
                    | ("som", "k")
                    | ("class_transform", "constraint")
                    | ("density", "bins" | "terms" | "moments" | "range" | "mean" | "variance")
            )
        };
        let params = model["params"].as_object().unwrap();
        assert!(
            params.iter().all(|(name, value)| !value.is_null() || is_optional(name)),
            "{params:?}"
        );

        let batch = app.predict(&model, PENGUINS).await;
        for shares in batch["probabilities"].as_array().into_iter().flatten() {
            assert_close(
                &json!(shares.as_array().unwrap().iter().map(number).sum::<f64>()),
                &json!(1),
                1e-12,
            );
        }
        let lines: Vec<_> = PENGUINS.lines().collect();
        for row in [0, 200, 343] {
            let alone = app.predict(&model, format!("{}\n{}", lines[0], lines[row + 1])).await;
            for part in ["predictions", "probabilities", "distance", "outlier"] {
                assert_close(&alone[part][0], &batch[part][row], 1e-9);
            }
        }
        if model["task"] == "clustering" {
            assert_close(&app.assignments(&model, "").await, &batch, 1e-9);
        }
        trained.push((app.get(&path(&model, "/details")).await.expect(200), model, batch));
    }
    app.delete("/v1/datasets/penguins").await.expect(204);
    app.crash_and_restart();
    for (details, model, batch) in trained {
        assert_eq!(app.predict(&model, PENGUINS).await, batch);
        assert_eq!(app.get(&path(&model, "/details")).await.json, details);
        assert_eq!(app.get(&path(&model, "")).await.json, model);
    }
}

#[tokio::test]
async fn a_seed_gives_the_same_model_on_any_number_of_threads() {
    let file = generate("a,b,c,kind,size", 9000, |_, random| {
        let [a, b, c] = [(); 3].map(|()| noise(random));
        format!("{a:.3},{b:.3},{c:.3},{},{:.3}", a * b + c > 0.0, a + b * c)
    });
    let apps = ["1", "4"].map(|threads| App::with_flags(&["--threads", threads]));
    for request in requests(&apps[0], "kind", "size").await {
        let brief = json!({"algorithm": "mlp", "params": {"epochs": 2, "dropout": 0.1}});
        let quick = match request["algorithm"].as_str().unwrap() {
            "mlp" => brief["params"].clone(),
            "pairwise" | "cascade" => json!({"base": brief}),
            "rbf" => json!({"centers": 200}),
            _ => json!({}),
        };
        let mut results = Vec::new();
        for app in &apps {
            let model =
                app.fit(&file, merged(request.clone(), json!({"seed": 7, "params": quick}))).await;
            results.push((answers(&app.predict(&model, &file).await), model["metrics"].clone()));
        }
        assert!(results[0] == results[1], "{request}");
    }
}

#[tokio::test]
async fn awkward_tables_give_finite_models() {
    let app = App::start();
    let wide_header = (0..40).fold("kind,size".to_owned(), |header, at| format!("{header},x{at}"));
    let targets = |row: usize| format!("k{},{}.5", row % 2, row % 3);
    let files = [
        generate("kind,size,x", 12, |row, _| format!("{},{row}", targets(row))),
        generate("kind,size,x,word", 12, |row, _| format!("{},7,same", targets(row))),
        generate("kind,size,x", 12, |row, _| format!("{},{}", targets(row), row % 2)),
        generate("kind,size,x,empty,word", 12, |row, _| {
            format!("{},{},,{}", targets(row), ["", "3", "4"][row % 3], ["", "w"][row % 2])
        }),
        generate("kind,size,huge,tiny", 12, |row, _| {
            format!("{},{row}e300,{row}e-300", targets(row))
        }),
        generate("kind,size,x", 2, |row, _| format!("{},{row}", targets(row))),
        generate(&wide_header, 6, |row, random| {
            (0..40).fold(targets(row), |line, _| format!("{line},{}", noise(random)))
        }),
    ];
    for request in requests(&app, "kind", "size").await {
        for (file, scale) in
            files.iter().flat_map(|file| ["standard", "none"].map(|scale| (file, scale)))
        {
            let other = if request["target"] == "kind" { "size" } else { "kind" };
            let more = json!({"exclude": [other], "preprocess": {"scale": scale}, "test": {}});
            let model = app.try_fit(file, merged(request.clone(), more)).await;
            assert_eq!(model.status, 201, "{request} with scale {scale} on {file}: {}", model.text);
            let reply = app.predict(&model.json, file).await;
            let found = format!(
                "{} {}",
                reply["predictions"],
                reply["probabilities"].get(0).unwrap_or(&json!(0))
            );
            assert!(!found.contains("null"), "{request} on {file}: {reply}");
            app.get(&path(&model.json, "/details")).await.expect(200);
            if request["task"] == "clustering" {
                let clusters = app.get(&path(&model.json, "/clusters")).await.expect(200);
                assert!(
                    !clusters["distances"].to_string().contains("null"),
                    "{request} on {file}: {clusters}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_class_that_a_fold_lacks_does_no_harm() {
    let app = App::start();
    let file = generate("x,kind", 25, |row, _| format!("{row},k{}", row / 12));
    for request in
        requests(&app, "kind", "").await.into_iter().filter(|x| x["task"] == "classification")
    {
        let model = app.fit(&file, merged(request, json!({"test": {"folds": 3}}))).await;
        assert!(number(&model["metrics"]["test"]["accuracy"]) > 0.7, "{model}");
    }
}

#[tokio::test]
async fn cancelling_frees_the_worker() {
    let app = App::with_flags(&["--max-running", "1"]);
    app.upload("small", "x,y\n1,2.5\n2,3.5\n").await;
    app.upload(
        "large",
        generate("a,b,kind,size", 30_000, |row, random| {
            format!("{},{},k{},{}", noise(random), noise(random), row % 3, noise(random))
        }),
    )
    .await;
    for request in requests(&app, "kind", "size").await {
        let slow = match (request["task"].as_str().unwrap(), request["algorithm"].as_str().unwrap())
        {
            // These have no parameter that makes them slow.
            (_, "pca" | "dbscan" | "class_transform") => continue,
            (_, "hebb" | "som") => json!({"params": {"epochs": 1_000_000}}),
            (_, "kmeans" | "gaussian_mixture") => json!({"params": {"k": 300, "restarts": 1000}}),
            (_, "fuzzy_cmeans") => json!({"params": {"k": 1000, "tolerance": 0}}),
            (_, "agglomerative") => json!({"params": {"linkage": "median"}}),
            (_, "divisive") => json!({"params": {"method": "diana"}}),
            (_, "hdbscan") => json!({"params": {"min_points": 2000}}),
            (_, "pairwise" | "cascade") => json!({"test": {"folds": 500}}),
            _ => json!({"test": {"folds": 9000}}),
        };
        let slow = merged(slow, json!({"dataset": "large"}));
        let model = app.post("/v1/models", merged(request, slow)).await.expect(202);
        while app.get(&job_path(&model, "?wait=0.01")).await.json["progress"] == 0.0 {}
        assert_eq!(
            app.post(&job_path(&model, "/cancel"), "").await.expect(200)["status"],
            "cancelled"
        );
        app.train(json!({"dataset": "small", "algorithm": "linear", "target": "y"})).await;
    }
}
