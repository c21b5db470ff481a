//! What every clusterer reports, and how the count is chosen.

use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{App, assert_close, each, number, path, send};
use crate::tables::{blobs, generate, noise, uniform};

async fn assignments_csv(app: &App, model: &Value) -> String {
    send(app.request(Method::GET, &path(model, "/assignments")).header("accept", "text/csv"))
        .await
        .text
}

#[tokio::test]
async fn every_criterion_finds_four_blobs_and_the_gap_finds_one() {
    let (app, file) =
        (App::start(), blobs(&[[0.0, 0.0], [12.0, 0.0], [0.0, 12.0], [12.0, 12.0]], 240));
    for algorithm in ["kmeans", "agglomerative", "divisive", "fuzzy_cmeans"] {
        for criterion in ["silhouette", "calinski_harabasz", "davies_bouldin", "gap"] {
            let params = json!({"criterion": criterion, "max_k": 7});
            let model = app
                .fit(&file, json!({"algorithm": algorithm, "target": "blob", "params": params}))
                .await;
            assert_eq!(model["params"]["k"], 4, "{algorithm} by {criterion}");
            let last =
                app.details(&model).await["candidates"].as_array().unwrap().last().unwrap().clone();
            assert!(last["k"] == 7 && last[criterion].is_f64(), "{last}");
        }
    }
    let even = generate("x,y", 300, |_, random| {
        let along = noise(random);
        format!("{along},{}", along + 0.4 * noise(random))
    });
    assert_eq!(
        app.fit(even, json!({"algorithm": "kmeans", "params": {"criterion": "gap"}})).await["params"]
            ["k"],
        1
    );
}

#[tokio::test]
async fn one_far_member_cannot_mask_itself_even_as_a_cluster_of_its_own() {
    let (app, file) = (App::start(), "x\n-2\n-1\n0\n1\n2\n600\n");
    let fit = async |k| app.fit(file, json!({"algorithm": "kmeans", "params": {"k": k}})).await;
    assert_close(
        &app.assignments(&fit(1).await, "").await["outlier"][5],
        &json!(500.0 / 100.5),
        1e-12,
    );
    let model = fit(2).await;
    assert_eq!(app.assignments(&model, "").await["outlier"], json!([2, 1, 0, 1, 2, 600]));
    let answers = app.post(&path(&model, "/predict?distances=all"), "x\n2\n3").await.expect(200);
    assert_eq!(
        (&answers["outside"], &answers["center_distances"]),
        (&json!([false, true]), &json!([[2, 598], [3, 597]]))
    );
}

#[tokio::test]
async fn a_knot_of_outliers_neither_hides_nor_decides_the_count() {
    let (app, file) =
        (App::start(), blobs(&[[0.0, 0.0], [12.0, 0.0]], 400) + "0,500,b0\n0,501,b0\n0,502,b0\n");
    for algorithm in ["kmeans", "agglomerative"] {
        let model = app.fit(&file, json!({"algorithm": algorithm, "target": "blob"})).await;
        assert_eq!(
            each(&app.get(&path(&model, "/clusters")).await.json["clusters"], "size"),
            json!([200, 200, 3])
        );
        assert!(number(&app.assignments(&model, "").await["outlier"][401]) > 300.0);
    }
}

#[tokio::test]
async fn a_swamped_scale_and_an_ignored_value_are_said() {
    let (app, file) = (
        App::start(),
        generate("spend,refunds,member", 50, |row, _| {
            format!("{},0,{}", if row == 0 { 9000 } else { row }, row < 10)
        }),
    );
    let model =
        app.fit(file, json!({"algorithm": "kmeans", "params": {"k": 1}, "preprocess": {}})).await;
    assert_eq!(each(&model["warnings"], "code"), json!(["lone_value"]));
    assert_eq!(
        each(&app.predict(&model, "spend,refunds,member\n5,7,true").await["warnings"], "code"),
        json!(["unseen_value"])
    );
    let shares =
        &app.get(&path(&model, "/clusters")).await.json["clusters"][0]["categories"]["member"];
    assert_close(
        shares,
        &json!([{"level": false, "share": 0.8}, {"level": true, "share": 0.2}]),
        1e-9,
    );
}

#[tokio::test]
async fn a_reported_centre_is_at_no_distance_from_itself() {
    let app = App::start();
    let params = json!({"k": 2, "distance": "mahalanobis", "tolerance": 0});
    let model = app
        .fit(
            blobs(&[[0.0, 0.0], [5.0, 5.0]], 100),
            json!({"algorithm": "fuzzy_cmeans", "target": "blob", "params": params}),
        )
        .await;
    let centers = each(&app.get(&path(&model, "/clusters")).await.json["clusters"], "center");
    assert_close(&app.predict(&model, centers).await["distance"], &json!([0, 0]), 1e-5);
}

#[tokio::test]
async fn traits_and_categories_say_what_sets_a_cluster_apart() {
    let app = App::start();
    let file = "spend,age,city\n100,30,Oslo\n110,40,Oslo\n120,35,Rome\n10,30,Rome\n20,40,Rome\n";
    let model = app.fit(file, json!({"algorithm": "kmeans", "params": {"k": 2}})).await;
    let first = &app.get(&path(&model, "/clusters")).await.json["clusters"][0];
    let expected = json!([
        {"feature": "spend", "mean": 110, "rest": 15, "difference": 95.0 / 2216_f64.sqrt()},
        {"feature": "city", "level": "Oslo", "mean": 2.0 / 3.0, "rest": 0, "difference": 2.0 / 3.0 / 0.24_f64.sqrt()},
    ]);
    assert_close(&first["traits"], &expected, 1e-9);
    assert_close(
        &first["categories"],
        &json!({"city": [{"level": "Oslo", "share": 2.0 / 3.0}, {"level": "Rome", "share": 1.0 / 3.0}]}),
        1e-12,
    );
}

#[tokio::test]
async fn assignments_stand_beside_the_datasets_columns_as_text() {
    let app = App::start();
    let file = "firm,distance\n=evil(),0\nb,1\nc,2\n";
    let model = app
        .fit(file, json!({"algorithm": "kmeans", "features": ["distance"], "params": {"k": 1}}))
        .await;
    let lines = "prediction,distance,outlier,outside,firm,distance_2\n0,1,1,false,'=evil(),0\n0,0,0,false,b,1\n0,1,1,false,c,2\n";
    assert_eq!(assignments_csv(&app, &model).await, lines);
    app.delete(&format!("/v1/datasets/{}", model["dataset"].as_str().unwrap())).await.expect(204);
    assert!(
        assignments_csv(&app, &model).await.starts_with("prediction,distance,outlier,outside\n")
    );
    app.get(&path(&model, "/assignments?distances=all"))
        .await
        .refused(409, &["deleted", "`predict`"]);
    app.get(&path(&model, "/assignments?k=2")).await.refused(422, &["hierarchy"]);
}

#[tokio::test]
async fn a_model_of_some_rows_says_which() {
    let (app, file) = (App::start(), generate("x", 20, |row, _| row.to_string()));
    let model = app
        .fit(file, json!({"algorithm": "agglomerative", "test": {"fraction": 0.5, "refit": false}}))
        .await;
    let csv = assignments_csv(&app, &model).await;
    let cells = csv.lines().skip(1).map(|line| line.rsplit(',').collect::<Vec<_>>());
    assert_eq!(cells.filter(|cells| cells[0] == cells[1]).count(), 10, "{csv}");
    assert_eq!(
        app.assignments(&model, "?k=3").await["offset"],
        app.assignments(&model, "").await["offset"]
    );
}

#[tokio::test]
async fn equal_rows_are_one_cluster_with_null_metrics() {
    let (app, file) = (App::start(), generate("x,y", 30, |_, _| "0.1,7".to_owned()));
    let algorithms = app.get("/v1/algorithms").await.json["items"].take();
    for algorithm in
        algorithms.as_array().unwrap().iter().filter(|x| x["tasks"] == json!(["clustering"]))
    {
        let model = app.fit(&file, json!({"algorithm": algorithm["name"]})).await;
        let (answers, metrics) = (app.assignments(&model, "").await, &model["metrics"]["train"]);
        assert_eq!(
            (&answers["predictions"], &answers["outlier"]),
            (&json!(vec![0; 30]), &json!(vec![0; 30])),
            "{model}"
        );
        assert!(
            ["silhouette", "davies_bouldin", "calinski_harabasz"]
                .iter()
                .all(|name| metrics[name].is_null()),
            "{model}"
        );
    }
}

#[tokio::test]
async fn directions_cluster_and_classify_by_angle() {
    let app = App::start();
    let file = generate("a,b,side", 60, |row, random| {
        let (length, angle) =
            ((row + 1) as f64, 0.3 + (row % 2) as f64 * 0.5 + 0.1 * uniform(random));
        format!("{},{},s{}", length * angle.cos(), length * angle.sin(), row % 2)
    });
    for algorithm in ["kmeans", "fuzzy_cmeans", "som", "divisive"] {
        let model = app.fit(&file, json!({"algorithm": algorithm, "target": "side", "params": {"k": 2, "distance": "cosine"}})).await;
        assert_eq!(model["metrics"]["train"]["adjusted_rand"], 1.0, "{algorithm}");
        let report = app.get(&path(&model, "/clusters")).await.json;
        assert_close(&report["distances"][0][1], &json!(1.0 - 0.5_f64.cos()), 0.02);
        assert!(number(&each(&report["clusters"], "center")[0]["a"]) > 20.0, "{report}");
    }
    let mut answers = Vec::new();
    for distance in ["euclidean", "manhattan", "chebyshev", "cosine"] {
        let params = json!({"k": 1, "distance": distance});
        let model = app
            .fit(
                "a,b,y\n13,11,e\n13.5,10,m\n12.7,12.5,h\n99,99,c\n",
                json!({"algorithm": "knn", "target": "y", "params": params}),
            )
            .await;
        answers.push(app.predict(&model, "a,b\n10,10").await["predictions"][0].take());
    }
    assert_eq!(json!(answers), json!(["e", "m", "h", "c"]));
}

#[tokio::test]
async fn quantities_as_labels_are_said() {
    let model = App::start()
        .fit("x,y\n1,0.5\n2,1.5\n9,2.5\n", json!({"algorithm": "kmeans", "target": "y"}))
        .await;
    assert_eq!(each(&model["warnings"], "code"), json!(["quantities_as_labels"]));
}
