//! What holds for every endpoint.

use std::process::Command;

use reqwest::Method;

use crate::app::{App, BINARY, launch, send};

#[tokio::test]
async fn rejections_are_problem_documents() {
    let app = App::start();
    app.get("/v1/modles").await.refused(404, &["`/v1/models`"]);
    app.get("/v1/models?limt=3").await.refused(422, &["`limit`"]);
    app.get("/v1/models?limit=many").await.refused(422, &["whole number"]);
    app.get("/v1/models?status=done").await.refused(422, &["`succeeded`"]);
    app.get("/v1/models?after=x").await.refused(422, &["cursor"]);
    app.get("/v1/jobs/none?wait=-1").await.refused(422, &["at least 0"]);
    app.get("/v1/models/%ff").await.refused(400, &["UTF-8"]);
    app.post("/v1/models", "{").await.refused(400, &["not JSON"]);
    app.post("/v1/models", "[]").await.refused(422, &["an object"]);
    let reply = app.delete("/v1/jobs").await;
    assert!(reply.headers["allow"].to_str().unwrap().contains("GET"));
    reply.refused(405, &["DELETE"]);
}

#[tokio::test]
async fn a_browser_can_send_the_token_and_read_the_location() {
    let app = App::start();
    let page = |request: reqwest::RequestBuilder| request.header("origin", "https://lab.example");
    let asking = page(app.anonymous(Method::OPTIONS, "/v1/datasets"))
        .header("access-control-request-method", "POST");
    let preflight = send(asking.header("access-control-request-headers", "authorization")).await;
    assert_eq!(
        (preflight.status, preflight.headers["access-control-allow-headers"].to_str().unwrap()),
        (200, "authorization")
    );
    let created = send(page(app.request(Method::POST, "/v1/datasets")).body("x\n1")).await;
    assert_eq!(created.headers["access-control-allow-origin"], "*");
    assert!(
        created.headers["access-control-expose-headers"].to_str().unwrap().contains("location")
    );

    let narrow = App::with_flags(&["--cors-origin", "https://other.example"]);
    assert!(
        !send(page(narrow.request(Method::GET, "/v1/datasets")))
            .await
            .headers
            .contains_key("access-control-allow-origin")
    );
}

#[tokio::test]
async fn replies_carry_a_request_id_and_are_compressed_on_request() {
    let app = App::with_penguins().await;
    let rows = || app.request(Method::GET, "/v1/datasets/penguins/rows");
    let reply = send(rows().header("accept-encoding", "gzip").header("x-request-id", "mine")).await;
    assert_eq!(
        ["content-encoding", "x-request-id"].map(|name| reply.headers[name].to_str().unwrap()),
        ["gzip", "mine"]
    );
    assert_ne!(
        send(rows()).await.headers["x-request-id"],
        send(rows()).await.headers["x-request-id"]
    );
}

#[tokio::test]
async fn the_environment_can_supply_the_token_and_health_tells_if_it_serves() {
    let home = tempfile::tempdir().unwrap();
    let (mut server, address) =
        launch(Command::new(BINARY).current_dir(&home).env("TRAINYARD_ADMIN_TOKEN", "supplied"));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let status =
        send(client.get(format!("http://{address}/v1/jobs")).bearer_auth("supplied")).await.status;
    let is_healthy = || {
        Command::new(BINARY)
            .args(["health", "--listen", &address])
            .output()
            .unwrap()
            .status
            .success()
    };
    let was_healthy = is_healthy();
    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!((status, was_healthy, is_healthy()), (200, true, false));
    assert!(!home.path().join("trainyard-data/admin-auth").exists());
}
