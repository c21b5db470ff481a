//! What parts a dataset's classes.

use serde_json::{Value, json};

use crate::app::{App, Reply, assert_close, each, number};
use crate::tables::{IRIS, PENGUINS, XOR, generate, noise, two_gaussians, uniform};

async fn ask(app: &App, file: &str, query: &str) -> Reply {
    app.upload("table", file).await;
    app.get(&format!("/v1/datasets/table/separability?{query}")).await
}

#[tokio::test]
async fn a_plane_in_the_users_units_parts_setosa_from_each_other_species() {
    let app = App::start();
    let header = Vec::from_iter(IRIS.lines().next().unwrap().split(','));
    let found = ask(&app, IRIS, &format!("target={}", header[4])).await.expect(200);
    assert_eq!(each(&found["pairs"], "verdict"), json!(["linear", "linear", "overlapping"]));
    assert_eq!(
        (&found["verdict"], &found["pairs"][2]["plane"]),
        (&json!("overlapping"), &Value::Null)
    );
    for pair in &found["pairs"].as_array().unwrap()[..2] {
        for cells in IRIS.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
            let term = |at: usize| {
                number(&pair["plane"]["coefficients"][header[at]])
                    * cells[at].parse::<f64>().unwrap()
            };
            let side = (number(&pair["plane"]["intercept"]) + (0..4).map(term).sum::<f64>())
                / number(&pair["plane"]["margin"]);
            assert!(pair["classes"][0] != cells[4] || side < -0.999);
            assert!(pair["classes"][1] != cells[4] || side > 0.999);
        }
        assert!(number(&pair["plane"]["margin"]) > 0.5, "{pair}");
    }
}

#[tokio::test]
async fn xor_is_nonlinear_and_two_gaussians_overlap() {
    let app = App::start();
    let quadrants = generate("x,y,kind", 400, |_, random| {
        let [x, y] = [uniform(random), uniform(random)];
        format!("{x},{},{}", 1e6 * y, x * y > 0.0)
    });
    for file in [XOR, &quadrants] {
        assert_eq!(ask(&app, file, "target=kind").await.expect(200)["verdict"], "nonlinear");
    }
    let found = ask(&app, &two_gaussians(20_000, 2, 1), "target=state").await.expect(200);
    assert_eq!(found["verdict"], "overlapping");
    assert_close(&found["bayes_error"], &json!({"lower": 0.129, "upper": 0.225}), 0.02);
    assert_close(&found["pairs"][0]["linear_error"], &json!(0.159), 0.01);
    // Few rows are wrong here only because few are faults.
    assert_eq!(
        ask(&app, &two_gaussians(5000, 100, 1), "target=state").await.json["verdict"],
        "overlapping"
    );
    assert_eq!(ask(&app, "x,y\n1,a\n1,b\n2,a\n", "target=y").await.json["verdict"], "overlapping");
}

#[tokio::test]
async fn one_row_in_many_decides_whether_a_plane_exists() {
    let app = App::start();
    for (flipped, is_linear) in [(usize::MAX, true), (7777, false)] {
        let file = generate("a,b,c,kind", 20_000, |row, random| {
            let [a, b, c] = [(); 3].map(|()| noise(random));
            format!("{a},{b},{c},{}", (a + 2.0 * b - c > 0.3) != (row == flipped))
        });
        assert_eq!(
            ask(&app, &file, "target=kind").await.expect(200)["verdict"] == "linear",
            is_linear
        );
    }
}

#[tokio::test]
async fn features_can_be_chosen_and_bad_questions_are_refused() {
    let app = App::with_flags(&["--max-fits", "3"]);
    let found =
        ask(&app, PENGUINS, "target=species&features=bill_depth_mm,body_mass_g").await.expect(200);
    assert_eq!(found["features"], json!(["bill_depth_mm", "body_mass_g"]));
    let cases = [
        ("", "`target` is required"),
        ("target=specie", "`species`?"),
        ("target=bill_depth_mm", "quantities"),
        ("target=body_mass_g", "--max-fits"),
    ];
    for (query, words) in cases {
        ask(&app, PENGUINS, query).await.refused(422, &[words]);
    }
    ask(&app, "x,y\n1,a\n2,a\n", "target=y").await.refused(422, &["one class"]);
    app.get("/v1/datasets/none/separability?target=y").await.refused(404, &["none"]);
}
