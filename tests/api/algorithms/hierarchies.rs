//! `agglomerative` and `divisive`, and through them the distances. The heights are SciPy's.

use serde_json::{Value, json};

use crate::app::{App, assert_close, each, path};
use crate::tables::{US_ARRESTS, blobs, generate};

async fn last_heights(app: &App, file: &str, algorithm: &str, params: Value) -> Value {
    let details =
        app.details(&app.fit(file, json!({"algorithm": algorithm, "params": params})).await).await;
    details["dendrogram"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .take(2)
        .rev()
        .map(|merge| merge[2].clone())
        .collect()
}

#[tokio::test]
async fn each_linkage_on_us_arrests() {
    let app = App::start();
    for (linkage, heights) in [
        ("single", [37.784, 38.528]),
        ("complete", [168.611, 293.623]),
        ("average", [89.232, 152.314]),
        ("centroid", [86.927, 150.250]),
        ("median", [93.312, 170.658]),
        ("ward", [352.784, 700.879]),
    ] {
        assert_close(
            &last_heights(&app, US_ARRESTS, "agglomerative", json!({"linkage": linkage})).await,
            &json!(heights),
            1e-3,
        );
    }
}

#[tokio::test]
async fn each_distance_on_us_arrests() {
    let app = App::start();
    for (distance, p, average, single) in [
        ("manhattan", 2, [118.6525, 185.980882], [49.2, 55.2]),
        ("chebyshev", 2, [85.742857, 149.709559], [35.0, 35.0]),
        ("minkowski", 3, [86.574804, 150.11121], [35.624135, 36.047554]),
        ("cosine", 2, [0.039619, 0.116101], [0.01084, 0.017755]),
        ("correlation", 2, [0.102673, 0.249175], [0.021708, 0.045048]),
        ("mahalanobis", 2, [4.006727, 4.34333], [2.190705, 2.747497]),
        ("gower", 2, [0.276843, 0.393064], [0.146714, 0.192071]),
    ] {
        for (linkage, heights) in [("average", average), ("single", single)] {
            let params = json!({"linkage": linkage, "distance": distance, "p": p});
            assert_close(
                &last_heights(&app, US_ARRESTS, "agglomerative", params).await,
                &json!(heights),
                1e-6,
            );
        }
    }
}

#[tokio::test]
async fn gower_mixes_columns_and_a_row_of_zeros_has_a_cosine_distance() {
    let app = App::start();
    let single = |distance| json!({"linkage": "single", "distance": distance});
    let mixed = "size,color\n0,red\n1,red\n10,blue\n";
    assert_close(
        &last_heights(&app, mixed, "agglomerative", single("gower")).await,
        &json!([0.05, 0.95]),
        1e-12,
    );
    let zeros = "a,b\n0,0\n3,0\n4,3\n";
    assert_close(
        &last_heights(&app, zeros, "agglomerative", single("cosine")).await,
        &json!([0.2, 1]),
        1e-12,
    );
}

#[tokio::test]
async fn the_dendrogram_is_scipys_matrix_with_equal_rows_first() {
    let app = App::start();
    let model = app
        .fit(
            "x\n0\n10\n0\n4\n",
            json!({"algorithm": "agglomerative", "params": {"linkage": "average"}}),
        )
        .await;
    assert_close(
        &app.details(&model).await["dendrogram"],
        &json!([[0, 2, 0, 2], [3, 4, 4, 3], [1, 5, 26.0 / 3.0, 4]]),
        1e-12,
    );
}

#[tokio::test]
async fn a_cut_gives_k_clusters_although_centroid_heights_invert() {
    let app = App::start();
    let model = app
        .fit(
            "p,q\n0,0\n2,0\n1,1.8\n20,0\n",
            json!({"algorithm": "agglomerative", "params": {"k": 3, "linkage": "centroid"}}),
        )
        .await;
    for (query, clusters) in
        [("", [0, 0, 1, 2]), ("?height=1.9", [0, 1, 2, 3]), ("?height=2", [0, 0, 0, 1])]
    {
        assert_eq!(app.assignments(&model, query).await["predictions"], json!(clusters));
    }
}

#[tokio::test]
async fn a_new_cut_equals_training_anew_and_needs_no_dataset() {
    let mut app = App::start();
    for (algorithm, query, params) in [
        ("agglomerative", "?k=5", json!({"k": 5})),
        ("divisive", "?height=100", json!({"height": 100})),
    ] {
        let model = app.fit(US_ARRESTS, json!({"algorithm": algorithm})).await;
        let anew = app.fit(US_ARRESTS, json!({"algorithm": algorithm, "params": params})).await;
        app.delete(&format!("/v1/datasets/{}", model["dataset"].as_str().unwrap()))
            .await
            .expect(204);
        app.crash_and_restart();
        let report = app.get(&path(&model, &format!("/clusters{query}"))).await.expect(200);
        assert_eq!(report["clusters"], app.get(&path(&anew, "/clusters")).await.json["clusters"]);
        let predicted =
            app.post(&path(&model, &format!("/predict{query}")), US_ARRESTS).await.expect(200);
        for answers in [predicted, app.assignments(&model, query).await] {
            assert_eq!(answers["predictions"], app.assignments(&anew, "").await["predictions"]);
        }
        app.get(&path(&model, "/clusters?k=51")).await.refused(422, &["distinct"]);
        app.get(&path(&model, "/clusters?k=2&height=1")).await.refused(422, &["Remove one"]);
    }
}

#[tokio::test]
async fn diana_splits_kaufman_and_rousseeuws_way() {
    let app = App::start();
    // The remotest row is 20. Then 12 is nearer to it than to the rest, and 9 is nearer to those two.
    let model = app.fit("x\n0\n1\n2\n9\n12\n20\n", json!({"algorithm": "divisive"})).await;
    let merges = app.details(&model).await["dendrogram"].take();
    assert_eq!(
        merges.as_array().unwrap().iter().map(|merge| merge[2].clone()).collect::<Value>(),
        json!([1.0, 2.0, 3.0, 11.0, 20.0])
    );
    assert_eq!(app.assignments(&model, "?k=2").await["predictions"], json!([0, 0, 0, 1, 1, 1]));
}

#[tokio::test]
async fn bisecting_finds_blobs_and_its_heights_are_sums_of_squares() {
    let app = App::start();
    let params = json!({"method": "bisecting"});
    assert_close(
        &last_heights(&app, "x\n0\n3\n9\n", "divisive", params.clone()).await,
        &json!([3, 84_f64.sqrt()]),
        1e-12,
    );
    let file = blobs(&[[0.0, 0.0], [12.0, 0.0], [40.0, 5.0], [40.0, 18.0]], 2000);
    let model = app.fit(file, json!({"algorithm": "divisive", "target": "blob", "params": {"method": "bisecting", "k": 4}})).await;
    assert_eq!(model["metrics"]["train"]["adjusted_rand"], 1.0);
}

#[tokio::test]
async fn a_grid_full_of_ties_gives_a_whole_dendrogram() {
    let (app, file) =
        (App::start(), generate("x,y", 900, |row, _| format!("{},{}", row % 20, row / 20 % 15)));
    for linkage in ["single", "complete", "average", "centroid", "median", "ward"] {
        let model = app
            .fit(
                &file,
                json!({"algorithm": "agglomerative", "params": {"linkage": linkage, "k": 300}}),
            )
            .await;
        assert_eq!(
            each(&app.get(&path(&model, "/clusters")).await.json["clusters"], "size"),
            json!(vec![3; 300])
        );
        assert_eq!(app.details(&model).await["dendrogram"][898][3], 900);
    }
}
