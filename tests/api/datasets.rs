use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::json;

use crate::app::{App, assert_close, each, send};
use crate::tables::{PENGUINS, generate, noise};

#[tokio::test]
async fn columns_get_types_and_statistics() {
    let app = App::start();
    let file = "mass,kind,ok,day,zip\n2,a,true,2024-03-01,00501\n4,b,FALSE,2024-03-02T10:30:00+01:00,90210\nNA,a,,,00501\n9,None,True,2024-01-31,\n";
    let dataset = app.upload("mixed", file).await;
    assert_eq!(
        each(&dataset["columns"], "type"),
        json!(["number", "category", "boolean", "datetime", "category"])
    );
    let mass = json!({"name": "mass", "type": "number", "missing": 1, "min": 2, "max": 9, "mean": 5, "std": 13_f64.sqrt(),
        "quantiles": {"0.05": 2.2, "0.25": 3, "0.5": 4, "0.75": 6.5, "0.95": 8.5},
        "histogram": [1, 0, 1, 0, 0, 0, 0, 0, 0, 1]});
    assert_close(&dataset["columns"][0], &mass, 1e-12);
    assert_eq!(dataset["columns"][1]["levels"][0], json!({"value": "a", "count": 2}));
    assert_eq!(dataset["columns"][3]["min"], "2024-01-31");
    assert_eq!(app.get("/v1/datasets/mixed").await.json, dataset);
    let expected = json!([
        {"mass": 4, "kind": "b", "ok": false, "day": "2024-03-02T09:30:00Z", "zip": "90210"},
        {"mass": null, "kind": "a", "ok": null, "day": null, "zip": "00501"},
    ]);
    assert_eq!(app.get("/v1/datasets/mixed/rows?offset=1&limit=2").await.json["rows"], expected);
}

#[tokio::test]
async fn json_and_a_form_give_the_same_table_as_csv() {
    let app = App::with_penguins().await;
    let original = app.get("/v1/datasets/penguins").await.json;
    let rows = app.get("/v1/datasets/penguins/rows?limit=1000").await.json;
    let form = Form::new().part("file", Part::text(PENGUINS).file_name("penguins.csv"));
    let copies = [
        app.upload("wrapped", &rows).await,
        app.upload("bare", &rows["rows"]).await,
        send(app.request(Method::POST, "/v1/datasets").multipart(form)).await.expect(201),
    ];
    for copy in copies {
        assert_eq!((&copy["rows"], &copy["columns"]), (&json!(344), &original["columns"]));
    }
    let csv =
        send(app.request(Method::GET, "/v1/datasets/bare/rows").header("accept", "text/csv")).await;
    assert_eq!(csv.text, PENGUINS);
}

#[tokio::test]
async fn json_keeps_what_it_says() {
    let app = App::start();
    let file = r#"[{"code": 9007199254740993, "region": "NA", "grade": "1"}, {"grade": "1", "code": 5, "extra": 0.1}]"#;
    app.upload("exact", file).await;
    let expected = json!([
        {"code": "9007199254740993", "region": "NA", "grade": "1", "extra": null},
        {"code": "5", "region": null, "grade": "1", "extra": 0.1},
    ]);
    assert_eq!(app.get("/v1/datasets/exact/rows").await.json["rows"], expected);
}

#[tokio::test]
async fn a_large_file_is_typed_by_all_of_its_cells() {
    let app = App::start();
    let file = generate("x,late,note", 40_000, |row, random| {
        let late = if row == 39_990 { "3+".to_owned() } else { (row % 3).to_string() };
        format!("{},{late},\"line {row}\nwith \"\"quotes\"\", too\"", noise(random))
    });
    let dataset = app.upload("large", &file).await;
    assert_eq!(each(&dataset["columns"], "type"), json!(["number", "category", "text"]));
    let copy =
        send(app.request(Method::GET, "/v1/datasets/large/rows").header("accept", "text/csv"))
            .await;
    let without_x = |file: &str| {
        file.lines().map(|line| line.split_once(',').unwrap().1.to_owned()).collect::<Vec<_>>()
    };
    assert!(without_x(&copy.text) == without_x(&file));
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_place_and_leaves_nothing() {
    let app = App::start();
    let stray = generate("mass,y", 12, |row, _| {
        if row == 7 { "about 4,a".to_owned() } else { format!("{row}.5,a") }
    });
    let problem = app
        .post("/v1/datasets", &stray)
        .await
        .refused(422, &["`mass`", "`about 4`", "line 9", "invalid=missing"]);
    assert_eq!(
        (&problem["errors"][0]["line"], &problem["errors"][0]["column"]),
        (&json!(9), &json!("mass"))
    );
    let cases: [(&str, u16, &[&str]); 8] = [
        ("", 422, &["empty"]),
        ("x,y1,2", 422, &["--data-binary"]),
        ("x,y\r\n1,2\r\n3,4,5\r\n", 422, &["line 3", "3 cells"]),
        ("x,y\n1,2\n3\n", 422, &["line 3"]),
        ("x,y\n1,\"open\n2,\"b\"\n", 422, &["line 2", "quote"]),
        (r#"{"rows": [{"x": 1}"#, 400, &["JSON"]),
        (r#"{"rows": [{"x": 1, "x": 2}]}"#, 422, &["twice"]),
        ("[[1, 2]]", 422, &["names its columns"]),
    ];
    for (file, status, words) in cases {
        app.post("/v1/datasets", file).await.refused(status, words);
    }
    send(app.request(Method::POST, "/v1/datasets").body(&b"x\ncaf\xe9\n"[..]))
        .await
        .refused(422, &["Line 2", "encoding"]);
    app.post("/v1/datasets?name=a/b", "x\n1").await.refused(422, &["cannot be a name"]);
    assert_eq!(app.get("/v1/datasets").await.json, json!({"items": [], "next": null}));

    let accepted = app.post("/v1/datasets?invalid=missing", stray).await.expect(201);
    assert_eq!(
        (&accepted["columns"][0]["missing"], &accepted["warnings"][0]["code"]),
        (&json!(1), &json!("invalid_cells"))
    );
}

#[tokio::test]
async fn text_never_becomes_a_formula() {
    let app = App::start();
    app.upload("tricky", json!([{"=name": "=1+1", "x": -2}, {"=name": "@cmd", "x": -0.5}])).await;
    let csv =
        send(app.request(Method::GET, "/v1/datasets/tricky/rows").header("accept", "text/csv"))
            .await;
    assert_eq!(csv.text, "'=name,x\n'=1+1,-2\n'@cmd,-0.5\n");
}

#[tokio::test]
async fn reusing_a_name_makes_a_version_and_lists_come_in_pages() {
    let app = App::start();
    for value in 1..=3 {
        assert_eq!(app.upload("runs", format!("x\n{value}")).await["version"], value);
    }
    assert_eq!(app.get("/v1/datasets/runs/rows").await.json["rows"], json!([{"x": 3}]));
    assert_eq!(app.get("/v1/datasets/runs@1/rows").await.json["rows"], json!([{"x": 1}]));
    let first = app.get("/v1/datasets?limit=2").await.json;
    let second = app
        .get(&format!("/v1/datasets?limit=2&after={}", first["next"].as_str().unwrap()))
        .await
        .json;
    assert_eq!(
        json!([
            each(&first["items"], "version"),
            each(&second["items"], "version"),
            second["next"]
        ]),
        json!([[3, 2], [1], null])
    );

    app.delete("/v1/datasets/runs").await.refused(409, &["3 versions", "runs@3"]);
    app.delete("/v1/datasets/runs@3").await.expect(204);
    app.get("/v1/datasets/runs@3").await.refused(404, &["newest version is 2"]);
    app.get("/v1/datasets/rnus").await.refused(404, &["`runs`"]);
    assert_eq!(app.upload("runs", "x\n4").await["version"], 4);
}
