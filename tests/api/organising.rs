//! Aliases, descriptions, tags, lists, and requests that are repeated.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{App, Reply, each, send};
use crate::caller::Caller;
use crate::tables::{NEW_PENGUINS, PENGUINS};

#[tokio::test]
async fn an_alias_moves_only_when_it_is_moved() {
    let mut app = App::with_penguins().await;
    app.train_species("species", json!({})).await;
    assert_eq!(
        app.put("/v1/models/species/aliases/production?from=0").await.expect(200)["aliases"],
        json!(["production"])
    );
    let page = app.add_token(json!({"scope": "predict", "model": "species@production"})).await;
    let version = async |caller: &Caller| {
        caller.post("/v1/models/species@production/predict", NEW_PENGUINS).await.expect(200)["version"].take()
    };
    app.train_species("species", json!({"algorithm": "knn"})).await;
    assert_eq!(version(&page).await, 1);
    page.post("/v1/models/species@2/predict", NEW_PENGUINS).await.refused(404, &[]);
    app.put("/v1/models/species@2/aliases/production?from=2").await.refused(409, &["version 1"]);
    app.delete("/v1/models/species@1").await.refused(409, &["`production`"]);

    let moves = async {
        for to in [2, 1, 2, 1, 2] {
            app.put(&format!("/v1/models/species@{to}/aliases/production")).await.expect(200);
            assert_eq!(version(&page).await, to);
        }
    };
    tokio::join!(moves, join_all((0..50).map(|_| version(&page))));
    app.start_endless_fit("species").await;
    app.put("/v1/models/species@3/aliases/production").await.refused(409, &["not ready"]);
    app.put("/v1/models/species/aliases/7").await.refused(422, &["letter"]);
    app.crash_and_restart();
    assert_eq!(version(&app).await, 2);
    app.delete("/v1/models/species/aliases/production").await.expect(204);
    app.get("/v1/models/species@production").await.refused(404, &[]);
}

/// Reads a list two items at a time.
async fn names(app: &Caller, query: &str) -> Value {
    let (mut all, mut after) = (Vec::new(), String::new());
    loop {
        let page = app.get(&format!("/v1/{query}&limit=2{after}")).await.expect(200);
        all.extend(each(&page["items"], "name").as_array().unwrap().clone());
        let Some(next) = page["next"].as_str() else { return all.into() };
        after = format!("&after={next}");
    }
}

#[tokio::test]
async fn lists_are_filtered_and_sorted_across_what_is_owned_and_shared() {
    let app = App::start();
    let ana = app.add_user("ana").await;
    app.post("/v1/datasets?name=penguins&tags=birds,%20field&description=From%20Palmer", PENGUINS)
        .await
        .expect(201);
    app.upload("other", PENGUINS).await;
    ana.upload("penguins", PENGUINS).await;
    let weak =
        |feature: &str, more: Value| crate::app::merged(json!({"features": [feature]}), more);
    app.train_species(
        "b",
        weak("year", json!({"tags": ["old", "draft", "old"], "description": "Only the YEAR"})),
    )
    .await;
    app.train_species("d", json!({"tags": ["draft"], "dataset": "other"})).await;
    ana.train_species("c", weak("body_mass_g", json!({"tags": ["draft"]}))).await;
    ana.share("models/c", "admin").await;
    app.train_species("a", weak("year", json!({"description": "100% the same"}))).await;
    app.train_species("untested", json!({"test": {"method": "none"}})).await;
    let cases = [
        ("models?", json!(["untested", "a", "c", "d", "b"])),
        ("models?sort=created_at", json!(["b", "d", "c", "a", "untested"])),
        ("models?sort=name", json!(["a", "b", "c", "d", "untested"])),
        ("models?sort=-description&search=the", json!(["b", "a"])),
        ("models?sort=-accuracy", json!(["d", "c", "a", "b"])),
        ("models?sort=log_loss&max=0.9", json!(["d", "c"])),
        ("models?metric=accuracy&min=0.6&max=0.9", json!(["c"])),
        ("models?tag=draft", json!(["c", "d", "b"])),
        ("models?tag=draft,old", json!(["b"])),
        ("models?search=year", json!(["b"])),
        ("models?search=%25", json!(["a"])),
        ("models?dataset=other&sort=dataset", json!(["d"])),
        ("models?owner=ana&algorithm=linear&status=succeeded", json!(["c"])),
        ("datasets?tag=field&search=palmer", json!(["penguins"])),
        ("datasets?sort=-tags", json!(["penguins", "other"])),
    ];
    for (query, expected) in cases {
        assert_eq!(names(&app, query).await, expected, "{query}");
    }
    let changed = app.patch("/v1/models/b", json!({"tags": ["final"]})).await.expect(200);
    assert_eq!(
        json!([changed["tags"], changed["description"]]),
        json!([["final"], "Only the YEAR"])
    );
    assert_eq!(names(&app, "models?tag=old").await, json!([]));
    app.get("/v1/models?sort=-acuracy").await.refused(422, &["`accuracy`?"]);
    let cursor = app.get("/v1/models?sort=name&limit=1").await.json["next"].take();
    app.get(&format!("/v1/models?sort=accuracy&after={}", cursor.as_str().unwrap()))
        .await
        .refused(422, &["another order"]);
    app.get("/v1/models?min=1").await.refused(422, &["`metric`"]);
    app.patch("/v1/datasets/other", json!({"tags": ["a,b"]})).await.refused(422, &["comma"]);
    app.patch("/v1/datasets/other", json!({"description": "x".repeat(2001)}))
        .await
        .refused(422, &["2000"]);
}

async fn with_key(caller: &Caller, key: &str, path: &str, body: &str) -> Reply {
    send(caller.request(Method::POST, path).header("idempotency-key", key).body(body.to_owned()))
        .await
}

#[tokio::test]
async fn a_request_repeated_under_its_key_makes_one_thing() {
    let mut app = App::start();
    let train =
        json!({"name": "m", "dataset": "penguins", "algorithm": "linear", "target": "species"})
            .to_string();
    let requests = [
        ("/v1/datasets?name=penguins", PENGUINS, "/v1/datasets", 1),
        ("/v1/models?wait=60", &train, "/v1/models", 1),
        ("/v1/models/m/evaluations?wait=60", PENGUINS, "/v1/models/m/evaluations", 1),
        ("/v1/tokens", r#"{"scope": "read"}"#, "/v1/tokens", 2),
        ("/v1/users", r#"{"name": "ana"}"#, "/v1/users", 2),
    ];
    let mut firsts = Vec::new();
    for (path, body, list, count) in requests {
        let replies = Vec::from_iter(
            join_all((0..8).map(|_| with_key(&app, path, path, body)))
                .await
                .into_iter()
                .map(|reply| reply.expect(201)),
        );
        assert!(replies.iter().all(|reply| *reply == replies[0]), "{replies:?}");
        assert_eq!(app.listed(list, "id").await.as_array().unwrap().len(), count, "{path}");
        firsts.push(replies[0].clone());
    }
    app.crash_and_restart();
    for ((path, body, ..), first) in requests.into_iter().zip(&firsts) {
        assert_eq!(with_key(&app, path, path, body).await.expect(201), *first);
    }
    let (key, ana) = (requests[0].0, app.with_token(&firsts[4]["token"]));
    with_key(&app, key, key, "x\n1\n").await.refused(422, &["different request"]);
    with_key(&app, key, "/v1/datasets?name=other", PENGUINS)
        .await
        .refused(422, &["different request"]);
    assert_eq!(with_key(&ana, key, key, PENGUINS).await.expect(201)["owner"], "ana");
    assert_eq!(
        with_key(&app, requests[1].0, "/v1/models", &train).await.expect(202)["id"],
        firsts[1]["id"]
    );
    with_key(&app, "refused", key, "").await.refused(422, &["empty"]);
    assert_eq!(with_key(&app, "refused", key, PENGUINS).await.expect(201)["version"], 2);
}
