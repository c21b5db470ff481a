//! The documentation says what the product does.

use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::app::{App, BINARY, send};

const README: &str = include_str!("../../README.md");

#[tokio::test]
async fn the_readmes_lines_turn_the_penguins_into_predictions() {
    let app = App::start();
    std::os::unix::fs::symlink(
        concat!(env!("CARGO_MANIFEST_DIR"), "/examples"),
        app.home.path().join("examples"),
    )
    .unwrap();
    let lines = README.split("```").find(|block| block.starts_with("sh\nAUTH=")).unwrap();
    let script = lines["sh".len()..].replace("localhost:8080", &app.address);
    let output = Command::new("sh").args(["-ec", &script]).current_dir(&app.home).output().unwrap();
    let replies: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .map(Result::unwrap)
        .collect();
    assert_eq!(replies[2]["predictions"], json!(["Adelie", "Chinstrap", "Gentoo"]), "{replies:?}");
}

#[tokio::test]
async fn openapi_yaml_is_current() {
    let stored = include_str!("../../openapi.yaml");
    assert!(
        App::start().get("/openapi.yaml").await.text == stored,
        "run `cargo run -- openapi > openapi.yaml`"
    );
    for reference in stored
        .lines()
        .filter_map(|line| line.split_once("$ref: '#").map(|x| x.1.trim_end_matches('\'')))
    {
        let name = reference.strip_prefix("/components/schemas/").unwrap();
        assert!(stored.contains(&format!("\n    {name}:\n")), "{reference} leads nowhere");
    }
}

#[tokio::test]
async fn the_docs_page_needs_nothing_from_elsewhere() {
    let page = send(App::start().anonymous(Method::GET, "/docs")).await;
    assert_eq!(page.status, 200);
    assert!(
        page.text.contains("openapi.yaml")
            && !page.text.contains("<script src")
            && !page.text.contains("<link rel")
    );
}

#[test]
fn every_flag_is_in_the_manual() {
    let help = String::from_utf8(Command::new(BINARY).arg("-h").output().unwrap().stdout).unwrap();
    let flags: Vec<_> = help
        .lines()
        .filter(|line| line.starts_with("      --"))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(flags.contains(&"--max-upload"));
    for flag in flags {
        assert!(include_str!("../../docs/operating.md").contains(&format!("`{flag}`")), "{flag}");
    }
}

#[tokio::test]
async fn every_parameter_is_in_the_manual() {
    let manual = include_str!("../../docs/algorithms.md");
    for algorithm in App::start().get("/v1/algorithms").await.json["items"].as_array().unwrap() {
        let heading = format!("`{}`", algorithm["name"].as_str().unwrap());
        let section =
            manual.split("\n## ").find(|section| section.starts_with(&heading)).expect(&heading);
        for (name, param) in algorithm["params"]["properties"].as_object().unwrap() {
            let description = param["description"].as_str().unwrap().replace('\n', " ");
            let default = Some(&param["default"]).filter(|value| !value.is_null());
            let row = format!(
                "| `{name}` | {description}{} |",
                default.map_or(String::new(), |value| format!(" Default: `{value}`."))
            );
            assert!(section.contains(&row), "docs/algorithms.md lacks, under {heading}:\n{row}");
        }
    }
}
