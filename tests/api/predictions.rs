use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;

use crate::app::{App, assert_close, each, path, send};
use crate::tables::{NEW_PENGUINS, generate};

#[tokio::test]
async fn a_row_scores_the_same_however_it_is_sent() {
    let app = App::start();
    let file = generate("size,children,smokes,y", 40, |row, _| {
        format!(
            "{},{},{},{}.5",
            row % 9,
            ["0", "1", "3+"][row % 3],
            ["yes", "No", "YES", "no"][row % 4],
            row % 7
        )
    });
    let model =
        app.fit(file, json!({"algorithm": "linear", "target": "y", "params": {"l2": 0.1}})).await;
    app.upload("stored", "smokes,children,size\nyes,1,8\n").await;
    let expected = app.predict(&model, "size,children,smokes\n8,1,yes\n").await;
    assert_eq!(expected["warnings"], json!([]));
    for rows in [
        "\u{feff} Smokes ,extra,SIZE,children\r\nYes,?,8.0,1.0\r\n",
        "size;children;smokes\n8;1;yes",
        r#"{"rows": [{"size": 8, "children": 1, "smokes": "yes"}]}"#,
        r#"[{"smokes": "YES", "size": 8.0, "children": "1", "extra": {"a": [1]}}]"#,
        r#"{"rows": [{"size": "8", "children": 1.0, "smokes": "yes"}]}"#,
        r#"{"dataset": "stored"}"#,
    ] {
        assert_eq!(app.predict(&model, rows).await, expected, "{rows}");
    }
}

#[tokio::test]
async fn gaps_and_new_categories_are_answered_and_wrong_cells_are_named() {
    let app = App::start();
    let file = "x,kind,y\n1,a,1.5\n2,b,2.5\n3,b,3.5\n3,a,3.5\n";
    let model =
        app.fit(file, json!({"algorithm": "linear", "target": "y", "params": {"l2": 0}})).await;
    let reply = app
        .predict(&model, json!({"rows": [{"x": null, "kind": "a"}, {"x": 5, "kind": "new"}]}))
        .await;
    assert_close(&reply["predictions"], &json!([3, 5.5]), 1e-4);
    assert_eq!(each(&reply["warnings"], "code"), json!(["unseen_category"]));

    let predict = path(&model, "/predict");
    assert_eq!(
        app.post(&predict, "x\n1").await.refused(422, &["`kind`"])["errors"][0]["column"],
        "kind"
    );
    assert_eq!(
        app.post(&predict, "x,kind\n1,a\nheavy,a").await.refused(422, &["`x`", "`heavy`"])["errors"]
            [0]["line"],
        3
    );
    let uneven = json!({"rows": [{"x": 1, "kind": "a"}, {"kind": "a"}]});
    assert_eq!(
        app.post(&predict, uneven).await.refused(422, &["row 2"])["errors"][0]["pointer"],
        "/rows/1/x"
    );
    app.post(&predict, json!({"x": 1, "kind": "a"})).await.refused(422, &["`rows`"]);
    app.get(&path(&model, "/clusters")).await.refused(422, &["no clusters"]);
}

#[tokio::test]
async fn a_blank_line_in_a_single_column_keeps_its_place() {
    let app = App::start();
    let model = app
        .fit(
            "x,y\n1,1.5\n2,2.5\n9,9.5\n",
            json!({"algorithm": "knn", "target": "y", "params": {"k": 1}}),
        )
        .await;
    assert_eq!(
        app.predict(&model, "x\r\n9\r\n\r\n1\r\n").await["predictions"],
        json!([9.5, 2.5, 1.5])
    );
}

#[tokio::test]
async fn missing_markers_follow_the_training_file() {
    let app = App::start();
    app.post("/v1/datasets?name=d&missing=-999", "x,y\n1,1.5\n2,2.5\n9,9.5\n-999,2.5\n")
        .await
        .expect(201);
    let model = app.train(json!({"dataset": "d", "algorithm": "knn", "target": "y", "params": {"k": 1}, "test": {"method": "none"}})).await;
    app.upload("new", "x\n-999\n-999.0\n").await;
    for rows in ["x\n-999\n-999.0", r#"{"dataset": "new"}"#] {
        assert_eq!(app.predict(&model, rows).await["predictions"], json!([2.5, 2.5]), "{rows}");
    }
}

#[tokio::test]
async fn csv_comes_back_on_request() {
    let app = App::with_penguins().await;
    let model = app.train(json!({"dataset": "penguins", "algorithm": "knn", "target": "species", "params": {"k": 1}})).await;
    let reply = send(
        app.request(Method::POST, &path(&model, "/predict"))
            .header("accept", "text/csv")
            .body(NEW_PENGUINS),
    )
    .await;
    let header = "prediction,probability_Adelie,probability_Chinstrap,probability_Gentoo";
    assert_eq!(reply.text, format!("{header}\nAdelie,1,0,0\nChinstrap,0,1,0\nGentoo,0,0,1\n"));
    assert_eq!(reply.headers["trainyard-model"], model["id"].as_str().unwrap());

    let model = app.fit("x\n0\n9\n10\n", json!({"algorithm": "kmeans", "params": {"k": 2}})).await;
    let reply =
        send(app.request(Method::GET, &path(&model, "/assignments")).header("accept", "text/csv"))
            .await;
    assert_eq!(
        reply.text,
        "prediction,distance,outlier,outside,x\n1,0,0,false,0\n0,0.5,1,false,9\n0,0.5,1,false,10\n"
    );
}

#[tokio::test]
async fn each_of_many_callers_gets_its_own_rows() {
    let app = App::start();
    let file = generate("x,y", 100, |row, _| format!("{row},{row}.5"));
    let model = app.fit(file, json!({"algorithm": "knn", "target": "y", "params": {"k": 1}})).await;
    let call = async |caller: u32| {
        let xs = &[caller, caller + 50][..=caller as usize % 2];
        let reply = app
            .predict(
                &model,
                json!({"rows": xs.iter().map(|x| json!({"x": x})).collect::<Vec<_>>()}),
            )
            .await;
        assert_eq!(
            reply["predictions"],
            json!(xs.iter().map(|&x| f64::from(x) + 0.5).collect::<Vec<_>>())
        );
    };
    join_all((0..50).map(call)).await;
}

#[tokio::test]
async fn a_name_follows_training_and_deleting_at_once() {
    let app = App::start();
    let served = async || app.post("/v1/models/m/predict", "x\n1").await;
    for version in 1..=2 {
        app.fit("x,y\n1,1.5\n2,2.5\n", json!({"name": "m", "algorithm": "linear", "target": "y"}))
            .await;
        assert_eq!(served().await.json["version"], version);
    }
    app.delete("/v1/models/m").await.refused(409, &["m@2"]);
    app.delete("/v1/models/m@2").await.expect(204);
    assert_eq!(served().await.json["version"], 1);
    app.delete("/v1/models/m").await.expect(204);
    served().await.refused(404, &["`m`"]);
}
