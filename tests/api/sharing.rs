//! What a share gives, and what it does not.

use serde_json::json;

use crate::app::{App, path};
use crate::tables::{NEW_PENGUINS, PENGUINS, generate};

#[tokio::test]
async fn a_share_is_of_one_version_and_can_be_taken_back() {
    let app = App::start();
    let [ana, ben, eva] =
        [app.add_user("ana").await, app.add_user("ben").await, app.add_user("eva").await];
    ana.upload("penguins", PENGUINS).await;
    ana.train_species("species", json!({})).await;
    ana.share("models/species", "ben").await;
    ana.train_species("species", json!({})).await;
    assert_eq!(
        ben.post("/v1/models/ana:species/predict", NEW_PENGUINS).await.expect(200)["version"],
        1
    );
    ben.get("/v1/models/ana:species@2").await.refused(404, &["newest version is 1"]);
    ben.get("/v1/models/species").await.refused(404, &["`ana:species`?"]);
    ben.delete("/v1/models/ana:species").await.refused(403, &["owner"]);
    assert_eq!(
        [ben.listed("/v1/models", "owner").await, eva.listed("/v1/models", "owner").await],
        [json!(["ana"]), json!([])]
    );
    assert_eq!(ben.listed("/v1/models?owner=ben", "id").await, json!([]));

    ana.put("/v1/models/species@1/aliases/production").await.expect(200);
    assert_eq!(
        ana.put("/v1/models/species@2/aliases/production").await.expect(200)["warnings"][0]["code"],
        "alias_not_shared"
    );
    assert!(!app.get("/v1/audit?user=ANA&action=alias").await.text.contains("production"));

    ana.share("models/species@1", "everyone").await;
    assert_eq!(ben.listed("/v1/models", "version").await, json!([1]));
    let page = eva.add_token(json!({"scope": "predict", "model": "ana:species"})).await;
    page.post("/v1/models/ana:species/predict", NEW_PENGUINS).await.expect(200);
    assert_eq!(
        ana.listed("/v1/models/species@1/shares", "user").await.as_array().unwrap().len(),
        2
    );
    ana.delete("/v1/models/species@1/shares/everyone").await.expect(204);
    page.post("/v1/models/ana:species/predict", NEW_PENGUINS).await.refused(404, &[]);
    ana.post("/v1/models/species/shares", json!({"user": "nobody"}))
        .await
        .refused(404, &["nobody"]);

    let evaluation =
        ben.post("/v1/models/ana:species/evaluations?wait=60", PENGUINS).await.expect(201);
    assert_eq!(ana.listed("/v1/models/species@1/evaluations", "id").await, json!([]));
    ana.delete("/v1/models/species@1").await.expect(204);
    assert_eq!(
        ben.get(&format!("/v1/evaluations/{}", evaluation["id"].as_str().unwrap())).await.json,
        evaluation
    );
}

#[tokio::test]
async fn sharing_a_model_does_not_share_its_rows() {
    let app = App::start();
    let (ana, ben) = (app.add_user("ana").await, app.add_user("ben").await);
    ana.upload("penguins", PENGUINS).await;
    let (mut keepers, mut open) = (Vec::new(), Vec::new());
    for algorithm in app.get("/v1/algorithms").await.json["items"].as_array().unwrap() {
        let target =
            if algorithm["tasks"] == json!(["regression"]) { "body_mass_g" } else { "species" };
        let model = ana
            .train_species("model", json!({"algorithm": algorithm["name"], "target": target}))
            .await;
        ana.share("models/model", "ben").await;
        ben.predict(&model, PENGUINS).await;
        let status = ben.get(&path(&model, "/details")).await.status;
        assert_eq!(status, if model["keeps_rows"] == true { 403 } else { 200 });
        if status == 200 { open.push(model["algorithm"].clone()) } else { keepers.push(model) }
    }
    let aggregates = [
        "mlp",
        "gmdh",
        "pairwise",
        "cascade",
        "linear",
        "perceptron",
        "naive_bayes",
        "gaussian_bayes",
        "class_transform",
        "pca",
        "hebb",
    ];
    assert_eq!(json!(open), json!(aggregates));
    let nested = ana
        .train_species("nested", json!({"algorithm": "pairwise", "params": {"base": "pnn"}}))
        .await;
    let lone =
        ana.fit("x,y\n1,a\n2,a\n9,b\n", json!({"algorithm": "naive_bayes", "target": "y"})).await;
    assert_eq!([&nested["keeps_rows"], &lone["keeps_rows"]], [true, true]);

    let clusters = &keepers[keepers.len() - 1];
    ben.get(&path(clusters, "/assignments")).await.refused(403, &["dataset"]);
    ana.share("datasets/penguins", "ben").await;
    ben.assignments(clusters, "").await;
    ana.delete("/v1/datasets/penguins").await.expect(204);
    ben.get(&path(clusters, "/clusters")).await.refused(403, &["dataset"]);
    ana.assignments(clusters, "").await;
}

#[tokio::test]
async fn a_dataset_lists_who_keeps_its_rows_and_stays_its_owners_to_withdraw() {
    let app = App::start();
    let (ana, ben) = (app.add_user("ana").await, app.add_user("ben").await);
    ana.upload("penguins", PENGUINS).await;
    ana.share("datasets/penguins", "ben").await;
    ana.train_species("weights", json!({})).await;
    let own = ana.train_species("rows", json!({"algorithm": "knn"})).await;
    let theirs =
        ben.train_species("rows", json!({"algorithm": "pnn", "dataset": "ana:penguins"})).await;
    let kept = |dataset: serde_json::Value| json!([dataset["kept_by"], dataset["kept_by_others"]]);
    assert_eq!(kept(ana.get("/v1/datasets/penguins").await.json), json!([[own["id"]], 1]));
    assert_eq!(kept(ben.get("/v1/datasets/ana:penguins").await.json), json!([[theirs["id"]], 0]));

    let endless = json!({"dataset": "ana:penguins", "algorithm": "mlp", "target": "species", "params": {"epochs": 10_000_000}});
    for rest in ["/shares/ben", ""] {
        ana.share("datasets/penguins", "ben").await;
        let model = ben.post("/v1/models", &endless).await.expect(202);
        ana.delete(&format!("/v1/datasets/penguins{rest}")).await.expect(204);
        assert_eq!(ben.job_of(&model).await["status"], "cancelled");
        ben.get(&path(&theirs, "/details")).await.refused(403, &["dataset"]);
    }
}

#[tokio::test]
async fn neither_a_weight_nor_a_distance_gives_a_single_row_away() {
    let app = App::start();
    let (ana, ben) = (app.add_user("ana").await, app.add_user("ben").await);
    let file = generate("patient,income", 30, |row, _| {
        format!("p{row},{}.5", if row == 0 { 900 } else { row })
    });
    let by_name = ana.fit(&file, json!({"name": "names", "algorithm": "linear", "target": "income", "features": ["patient"]})).await;
    let clusters = ana.fit(&file, json!({"name": "groups", "algorithm": "kmeans", "params": {"k": 2}, "features": ["income"]})).await;
    ana.share("models/names", "ben").await;
    ana.share("models/groups", "ben").await;
    ben.get(&path(&by_name, "/details")).await.refused(403, &["dataset"]);
    assert_eq!(ana.predict(&clusters, "income\n890.5\n").await["distance"], json!([10]));
    for caller in [&ben, &ana.add_token(json!({"scope": "predict"})).await] {
        let reply = caller.predict(&clusters, "income\n890.5\n").await;
        assert_eq!(
            json!([reply["predictions"], reply["distance"], reply["outlier"]]),
            json!([[1], null, null])
        );
    }
    ben.post(&path(&clusters, "/evaluations"), "income\n890.5\n").await.refused(403, &["dataset"]);
}
