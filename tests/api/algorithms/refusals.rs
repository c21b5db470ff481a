//! What cannot work is refused at submission, with what would.

use serde_json::{Value, json};

use crate::app::{App, merged};
use crate::tables::{generate, noise};

async fn assert_refused(app: &App, request: Value, pointer: &str, words: &[&str]) {
    let problem = app.post("/v1/models", &request).await.refused(422, words);
    assert_eq!(problem["errors"][0]["pointer"].as_str().unwrap_or_default(), pointer, "{request}");
    assert_eq!(app.get("/v1/jobs").await.json["items"], json!([]));
}

#[tokio::test]
async fn what_cannot_fit_in_memory_names_the_way_out() {
    let app = App::with_flags(&["--max-memory=2GiB"]);
    app.upload("long", generate("x,y", 30_000, |row, _| format!("{row},{row}.5"))).await;
    let header = (0..60).fold("y".to_owned(), |header, at| format!("{header},x{at}"));
    app.upload(
        "wide",
        generate(&header, 20, |_, random| [(); 61].map(|()| noise(random).to_string()).join(",")),
    )
    .await;
    for (dataset, algorithm, params, pointer, words) in [
        ("long", "agglomerative", json!({"linkage": "average"}), "", ["memory", "`ward`"]),
        ("long", "rbf", json!({"selection": "all"}), "", ["memory", "`kmeans`"]),
        (
            "wide",
            "mlp",
            json!({"optimizer": "lm", "hidden": [500, 500]}),
            "/params/optimizer",
            ["memory", "`lbfgs`"],
        ),
        ("wide", "gmdh", json!({"mode": "combinatorial"}), "/params/mode", ["60", "`multilayer`"]),
    ] {
        assert_refused(
            &app,
            json!({"dataset": dataset, "algorithm": algorithm, "target": (algorithm != "agglomerative").then_some("y"), "params": params}),
            pointer,
            &words,
        )
        .await;
    }
    let extract = json!({"algorithm": "pca", "params": {"components": 3}});
    let params = json!({"mode": "combinatorial"});
    app.train(json!({"dataset": "wide", "algorithm": "gmdh", "target": "y", "params": params, "preprocess": {"extract": extract}})).await;
}

#[tokio::test]
async fn parameters_that_do_not_go_together_are_named() {
    let app = App::with_penguins().await;
    let nest = |base| json!({"base": {"algorithm": "cascade", "params": base}});
    let knn = |k| json!({"base": {"algorithm": "knn", "params": {"k": k}}});
    for (algorithm, params, pointer, word) in [
        ("mlp", json!({"optimizer": "lm", "dropout": 0.5}), "/params/dropout", "`adam`"),
        ("mlp", json!({"output": "identity"}), "/params/output", "`softmax`"),
        ("rbf", json!({"selection": "all", "refine": true}), "/params/refine", "`selection`"),
        ("rbf", json!({"selection": "kmeans", "goal": 0.1}), "/params/goal", "`greedy`"),
        ("pnn", json!({"spread": 0}), "/params/spread", "more than 0"),
        ("pnn", json!({"sprad": 1}), "/params/sprad", "`spread`"),
        (
            "agglomerative",
            json!({"linkage": "ward", "distance": "gower"}),
            "/params/distance",
            "`average`",
        ),
        ("agglomerative", json!({"k": 2, "height": 1}), "/params/height", "Remove one"),
        ("agglomerative", json!({"linkge": "ward"}), "/params/linkge", "`linkage`"),
        ("divisive", json!({"k": 400}), "/params/k", "distinct"),
        ("kmeans", json!({"distance": "manhattan"}), "/params/distance", "`agglomerative`"),
        ("knn", json!({"p": 3}), "/params/p", "`minkowski`"),
        ("som", json!({"width": 2, "k": 5}), "/params/k", "4 units"),
        ("pca", json!({"components": 50}), "/params/components", "inputs"),
        ("pairwise", json!({"base": "grnn"}), "/params/base/algorithm", "`pnn`"),
        ("pairwise", json!({"base": {"algorithm": "mpl"}}), "/params/base/algorithm", "`mlp`"),
        ("pairwise", json!({"base": {"algorithm": "knn", "k": 1}}), "/params/base/k", "`params`"),
        ("pairwise", knn(200), "/params/base/params/k", "rows"),
        ("cascade", nest(knn(0)), "/params/base/params/base/params/k", "at least 1"),
        ("cascade", nest(nest(nest(knn(1)))), "/params", "--max-nesting"),
        ("cascade", json!({"feature_groups": [["sexx"]]}), "/params/feature_groups/0/0", "`sex`"),
        (
            "cascade",
            json!({"by": "classes", "regime_features": ["sex"]}),
            "/params/regime_features",
            "regimes",
        ),
        (
            "cascade",
            json!({"by": "regimes", "clusterer": "knn"}),
            "/params/clusterer/algorithm",
            "`kmeans`",
        ),
    ] {
        assert_refused(&app, json!({"dataset": "penguins", "algorithm": algorithm, "target": "species", "params": params}), pointer, &[word]).await;
    }
    for (more, pointer, word) in [
        (json!({"preprocess": {"extract": "knn"}}), "/preprocess/extract/algorithm", "`pca`"),
        (json!({"algorithm": "pca", "test": {"folds": 3}}), "/test/method", "`holdout`"),
        (
            json!({"target": "bill_length_mm", "params": {"by": "classes"}}),
            "/params/by",
            "`regimes`",
        ),
        (json!({"algorithm": "pairwise", "target": "bill_length_mm"}), "/target", "regression"),
    ] {
        assert_refused(
            &app,
            merged(
                json!({"dataset": "penguins", "algorithm": "cascade", "target": "species"}),
                more,
            ),
            pointer,
            &[word],
        )
        .await;
    }
}

#[tokio::test]
async fn nested_fits_count_against_the_limit() {
    let app = App::start();
    app.upload("many", generate("x,y", 1500, |row, _| format!("{row},k{}", row % 150))).await;
    assert_refused(
        &app,
        json!({"dataset": "many", "algorithm": "pairwise", "target": "y"}),
        "/algorithm",
        &["11175", "--max-fits"],
    )
    .await;
}
