//! Users and tokens.

use std::io::Write;

use reqwest::Method;
use serde_json::json;

use crate::app::{App, job_path, path, send, token_in};
use crate::tables::{NEW_PENGUINS, PENGUINS};

#[tokio::test]
async fn names_belong_to_their_owner() {
    let app = App::start();
    let (ana, ben) = (app.add_user("ana").await, app.add_user("ben").await);
    let made = [ana.upload("table", "x\n1\n").await, ben.upload("table", "y\n2\n").await];
    assert_eq!(
        made.map(|made| json!([made["owner"], made["version"]])),
        [json!(["ana", 1]), json!(["ben", 1])]
    );
    assert_eq!(ben.get("/v1/datasets/table/rows").await.json["rows"], json!([{"y": 2}]));
    assert_eq!(app.listed("/v1/users", "name").await, json!(["ben", "ana", "admin"]));
    assert_eq!(app.listed("/v1/datasets", "id").await, json!([]));
    app.post("/v1/users", json!({"name": "ANA"})).await.refused(409, &["already"]);
    for name in ["everyone", "a:b", "a b", "..", "user_0123456789abcdef"] {
        app.post("/v1/users", json!({"name": name})).await.refused(422, &["cannot be"]);
    }
}

#[tokio::test]
async fn a_disabled_user_is_shut_out_at_once_and_a_deleted_one_leaves_nothing() {
    let app = App::start();
    let (ana, ben) = (app.add_user("ana").await, app.add_user("ben").await);
    ana.upload("penguins", PENGUINS).await;
    ana.train_species("species", json!({})).await;
    let page = ana.add_token(json!({"scope": "predict", "model": "species"})).await;
    let long = ana.start_endless_fit("long").await;
    let stream = ana.request(Method::GET, &job_path(&long, "/events")).send().await.unwrap();
    page.post("/v1/models/species/predict", NEW_PENGUINS).await.expect(200);
    app.patch("/v1/users/ana", json!({"disabled": true})).await.expect(200);
    page.post("/v1/models/species/predict", NEW_PENGUINS).await.refused(401, &["disabled"]);
    assert!(!stream.text().await.unwrap().contains("event: end"));
    app.patch("/v1/users/ana", json!({"disabled": false})).await.expect(200);

    ana.share("datasets/penguins", "ben").await;
    let kept = ben.train_species("own", json!({"dataset": "ana:penguins"})).await;
    let params = json!({"dataset": "ana:penguins", "algorithm": "mlp", "target": "species", "params": {"epochs": 10_000_000}});
    let stranded = ben.post("/v1/models", params).await.expect(202);
    app.delete("/v1/users/ana").await.expect(204);
    ana.get("/v1/me").await.refused(401, &["not valid"]);
    assert_eq!(ben.job_of(&stranded).await["status"], "cancelled");
    ben.predict(&kept, NEW_PENGUINS).await;
    let namesake = app.add_user("ana").await;
    assert_eq!(
        [namesake.listed("/v1/models", "id").await, namesake.listed("/v1/audit", "action").await],
        [json!([]), json!([])]
    );
    app.delete("/v1/users/admin").await.refused(409, &["admin"]);
    app.patch("/v1/users/admin", json!({"disabled": true})).await.refused(409, &["admin"]);
}

#[tokio::test]
async fn tokens_are_revoked_at_once_and_expire() {
    let app = App::start();
    let made = app.post("/v1/tokens", json!({"scope": "read"})).await.expect(201);
    let (reader, address) =
        (app.with_token(&made["token"]), format!("/v1/tokens/{}", made["id"].as_str().unwrap()));
    reader.get("/v1/datasets").await.expect(200);
    assert!(!app.get("/v1/tokens").await.text.contains(&reader.token));
    app.delete(&address).await.expect(204);
    reader.get("/v1/datasets").await.refused(401, &["not valid"]);
    app.delete("/v1/tokens/token_admin").await.refused(409, &["trainyard token admin"]);

    let lasting =
        app.add_token(json!({"scope": "full", "expires_at": "2999-01-01T01:00:00+01:00"})).await;
    assert_eq!(
        lasting.post("/v1/tokens", json!({"scope": "full"})).await.expect(201)["expires_at"],
        "2999-01-01T00:00:00Z"
    );
    for (end, words) in [
        ("3000-01-01T00:00:00Z", "outlast"),
        ("2001-01-01T00:00:00Z", "passed"),
        ("tomorrow", "not a time"),
    ] {
        lasting
            .post("/v1/tokens", json!({"scope": "read", "expires_at": end}))
            .await
            .refused(422, &[words]);
    }
    let end = jiff::Timestamp::now() + std::time::Duration::from_secs(3);
    let brief = app.add_token(json!({"scope": "read", "expires_at": end.to_string()})).await;
    while jiff::Timestamp::now() <= end {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    brief.get("/v1/datasets").await.refused(401, &["expired"]);
}

#[tokio::test]
async fn a_predict_token_is_safe_in_a_page() {
    let app = App::with_flags(&["--predict-rate=8"]);
    app.upload("penguins", PENGUINS).await;
    app.train_species("species", json!({})).await;
    app.train_species("secret", json!({})).await;
    let page = app.add_token(json!({"scope": "predict", "model": "species"})).await;
    app.train_species("species", json!({"algorithm": "agglomerative"})).await;
    assert_eq!(
        page.post("/v1/models/species/predict", NEW_PENGUINS).await.expect(200)["version"],
        2
    );
    page.post("/v1/models/species/predict", json!({"dataset": "penguins"}))
        .await
        .refused(403, &["no dataset"]);
    page.post("/v1/models/species/predict?k=344&distances=all", NEW_PENGUINS)
        .await
        .refused(403, &["rows"]);
    assert!(
        !page
            .post("/v1/models/secrt/predict", NEW_PENGUINS)
            .await
            .refused(404, &[])
            .to_string()
            .contains("secret")
    );

    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(PENGUINS.repeat(100).as_bytes()).unwrap();
    let bomb =
        page.request(Method::POST, "/v1/models/species/predict").body(packed.finish().unwrap());
    send(bomb).await.refused(413, &["`predict` token"]);

    let mut reply = page.post("/v1/models/species/predict", NEW_PENGUINS).await;
    while reply.status == 200 {
        reply = page.post("/v1/models/species/predict", NEW_PENGUINS).await;
    }
    assert!(reply.headers.contains_key("retry-after"));
    reply.refused(429, &["8 requests a minute"]);
    let other =
        app.add_token(json!({"scope": "predict", "model": "species@1", "rate_limit": 1000})).await;
    for _ in 0..20 {
        assert_eq!(
            other.post("/v1/models/species/predict", NEW_PENGUINS).await.expect(200)["version"],
            1
        );
    }
}

#[tokio::test]
async fn a_lost_token_is_replaced_from_the_command_line_while_the_server_runs() {
    let mut app = App::start();
    let ana = app.add_user("ana").await;
    ana.upload("penguins", PENGUINS).await;
    let (model, page) = (
        ana.train_species("species", json!({})).await,
        ana.add_token(json!({"scope": "predict"})).await,
    );
    let renewed = ana.with_token(&token_in(&app.command(&["token", "ana"]).unwrap()).into());
    ana.get("/v1/me").await.refused(401, &["not valid"]);
    renewed.get(&path(&model, "")).await.expect(200);
    page.predict(&model, NEW_PENGUINS).await;
    app.command(&["token", "ana", "--all"]).unwrap();
    page.post(&path(&model, "/predict"), NEW_PENGUINS).await.refused(401, &["not valid"]);
    assert!(app.command(&["token", "nobody"]).unwrap_err().contains("no user `nobody`"));

    assert_eq!(app.command(&["token", "admin"]).unwrap(), "");
    app.get("/v1/me").await.refused(401, &["not valid"]);
    app.admin.token =
        token_in(&std::fs::read_to_string(app.database().with_file_name("admin-auth")).unwrap());
    app.get("/v1/users").await.expect(200);
    app.crash_and_restart();
    assert_eq!(app.listed("/v1/audit?limit=1", "token").await, json!([null]));
}
