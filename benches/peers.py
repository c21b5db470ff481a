"""The peers. Each function imports its library, and returns the work to time: fit, then predict."""

import os
import subprocess
import warnings
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np

from server import HERE, WORK
from workloads import Array, Data

Work = Callable[[], Array]
Peer = Callable[[Data, dict[str, Any]], Work]


def sklearn_mlp(data: Data, params: dict[str, Any]) -> Work:
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")
    epochs = params["epochs"]
    model = MLPClassifier(
        params["hidden"],
        batch_size=params["batch_size"],
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    return lambda: model.fit(data.x, data.y).predict(data.test_x)


def torch_mlp(data: Data, params: dict[str, Any]) -> Work:
    import torch
    from torch import nn

    x, y, test_x = (torch.from_numpy(array) for array in (data.x, data.y, data.test_x))
    sizes = [x.shape[1], *params["hidden"]]

    def work() -> Array:
        torch.manual_seed(0)
        layers = [part for pair in pairwise(sizes) for part in (nn.Linear(*pair), nn.ReLU())]
        network = nn.Sequential(*layers, nn.Linear(sizes[-1], int(y.max()) + 1))
        optimizer = torch.optim.Adam(network.parameters(), params["learning_rate"], fused=True)
        for _ in range(params["epochs"]):
            for batch in torch.randperm(len(x)).split(params["batch_size"]):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
                optimizer.step()
        with torch.no_grad():
            return np.asarray(network(test_x).argmax(1))

    return work


def faiss_kmeans(data: Data, params: dict[str, Any]) -> Work:
    import faiss

    def work() -> Array:
        # Left to itself, faiss would train on a sample.
        model = faiss.Kmeans(
            data.x.shape[1], params["k"], niter=params["max_iterations"], max_points_per_centroid=len(data.x)
        )
        model.train(data.x)
        return np.asarray(model.assign(data.x)[1])

    return work


def intelex_kmeans(data: Data, params: dict[str, Any]) -> Work:
    from sklearnex.cluster import KMeans

    # A random start is its quickest, and no tolerance is what the others have.
    model = KMeans(
        params["k"], init="random", n_init=1, max_iter=params["max_iterations"], tol=0, random_state=0
    )
    return lambda: model.fit(data.x).labels_


def intelex_knn(data: Data, params: dict[str, Any]) -> Work:
    model = import_module("sklearnex.neighbors").KNeighborsClassifier(params["k"], n_jobs=-1)
    return lambda: model.fit(data.x, data.y).predict(data.test_x)


def vote(data: Data, neighbors: Array) -> Array:
    assert data.y is not None
    labels = data.y[neighbors]
    return np.asarray(np.argmax([(labels == label).sum(axis=1) for label in range(data.y.max() + 1)], axis=0))


def faiss_knn(data: Data, params: dict[str, Any]) -> Work:
    import faiss

    return lambda: vote(data, faiss.knn(data.test_x, data.x, params["k"])[1])


def scipy_knn(data: Data, params: dict[str, Any]) -> Work:
    from scipy.spatial import KDTree

    return lambda: vote(
        data, KDTree(data.x, balanced_tree=False).query(data.test_x, params["k"], workers=-1)[1]
    )


def sklearn_rbf(data: Data, params: dict[str, Any]) -> Work:
    from sklearn.linear_model import Ridge
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearnex.cluster import KMeans

    warnings.simplefilter("ignore")
    gamma = float(np.log(2)) / params["spread"] ** 2

    def work() -> Array:
        kmeans = KMeans(params["centers"], init="random", n_init=1, max_iter=10, random_state=0)
        centers = kmeans.fit(data.x).cluster_centers_
        ridge = Ridge(0.1, solver="cholesky", copy_X=False).fit(rbf_kernel(data.x, centers, gamma), data.y)
        return np.asarray(ridge.predict(rbf_kernel(data.test_x, centers, gamma)))

    return work


def torch_grnn(data: Data, params: dict[str, Any]) -> Work:
    import torch

    x, y, test_x = (torch.from_numpy(array) for array in (data.x, data.y, data.test_x))
    gamma = float(np.log(2)) / params["spread"] ** 2

    def work() -> Array:
        # A query's own square cancels in the softmax.
        biases, weights = -gamma * x.square().sum(1), (2 * gamma * x).T.contiguous()
        blocks = [torch.addmm(biases, block, weights).softmax(1) @ y for block in test_x.split(64)]
        return np.asarray(torch.cat(blocks))

    return work


def gmdh_mia(data: Data, params: dict[str, Any]) -> Work:
    assert data.y is not None and data.test_x is not None
    np.savez(WORK / "gmdh.npz", x=data.x, y=data.y, test_x=data.test_x)
    command = [os.environ["GMDH_PYTHON"], str(HERE / "gmdh_peer.py"), str(WORK / "gmdh.npz")]
    peer, size = (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE),
        8 * len(data.test_x),
    )

    def work() -> Array:
        assert peer.stdin and peer.stdout
        peer.stdin.write(f"{params['keep']}\n".encode())
        peer.stdin.flush()
        return np.frombuffer(peer.stdout.read(size))

    return work


def fastcluster_ward(data: Data, params: dict[str, Any]) -> Work:
    import fastcluster
    from scipy.cluster.hierarchy import fcluster

    return lambda: np.asarray(fcluster(fastcluster.linkage_vector(data.x, "ward"), params["k"], "maxclust"))


def numpy_som(data: Data, params: dict[str, Any]) -> Work:
    from scipy.sparse import csr_array

    x, width, units = data.x, params["width"], params["width"] * params["height"]
    cells = np.stack(np.divmod(np.arange(units), width), 1)
    squares = ((cells[:, None] - cells) ** 2).sum(2)

    def winners(codebook: Array) -> Array:
        halves = (codebook**2).sum(1) / 2
        return np.concat([(block @ codebook.T - halves).argmax(1) for block in np.array_split(x, 100)])

    def work() -> Array:
        codebook = x[np.random.default_rng(0).choice(len(x), units)]
        for radius in np.geomspace(width / 4, 0.6, params["epochs"]):
            hits = csr_array(
                (np.ones(len(x), np.float32), (winners(codebook), np.arange(len(x)))), (units, len(x))
            )
            weights = np.exp(-squares / (2 * radius**2))
            codebook = (weights @ (hits @ x) / (weights @ hits.sum(1))[:, None]).astype(np.float32)
        return winners(codebook)

    return work


def sklearn_clusterer(name: str, names: dict[str, str], **fixed: object) -> dict[str, Peer]:
    """`names` gives scikit-learn's name for each of our parameters."""

    def peer(data: Data, params: dict[str, Any]) -> Work:
        warnings.simplefilter("ignore")
        module, estimator = name.split(".")
        settings = {theirs: params[ours] for ours, theirs in names.items()}
        model = getattr(import_module(f"sklearn.{module}"), estimator)(**settings, **fixed)
        return lambda: model.fit_predict(data.x)

    return {"scikit-learn": peer}


def sklearn_learner(name: str, answer: str = "predict", **settings: object) -> dict[str, Peer]:
    def peer(data: Data, params: dict[str, Any]) -> Work:
        warnings.simplefilter("ignore")
        module, estimator = name.split(".")
        model = getattr(import_module(f"sklearn.{module}"), estimator)(**settings)
        return lambda: getattr(model.fit(data.x, data.y), answer)(data.test_x)

    return {"scikit-learn": peer}


def numpy_histogram(data: Data, params: dict[str, Any]) -> Work:
    assert data.test_x is not None
    test_x, bins, (low, high) = data.test_x, params["bins"], params["range"]

    def work() -> Array:
        cells = np.histogramdd(data.x, bins, [(low, high)] * data.x.shape[1], density=True)[0]
        return np.asarray(np.log(cells[tuple(((test_x - low) / (high - low) * bins).astype(int).T)] + 1e-300))

    return work


LDA = "discriminant_analysis.LinearDiscriminantAnalysis"
RECOGNISERS: dict[str, dict[str, Peer]] = {
    "perceptron": sklearn_learner("linear_model.Perceptron", n_jobs=-1),
    "naive-bayes": sklearn_learner("naive_bayes.GaussianNB"),
    "qda": sklearn_learner("discriminant_analysis.QuadraticDiscriminantAnalysis"),
    "lda": sklearn_learner(LDA, solver="lsqr"),
    "fisher": sklearn_learner(LDA, "transform", solver="eigen"),
    "potential": sklearn_learner("svm.SVC", gamma=0.05, cache_size=4000),
    "parzen": sklearn_learner("neighbors.KernelDensity", "score_samples", bandwidth=0.3, rtol=1e-6),
    "histogram": {"NumPy": numpy_histogram},
}
AGGLOMERATIVE = sklearn_clusterer(
    "cluster.AgglomerativeClustering", {"k": "n_clusters", "linkage": "linkage"}
)
NETWORKS: dict[str, Peer] = {"scikit-learn": sklearn_mlp, "PyTorch": torch_mlp}
PEERS: dict[str, dict[str, Peer]] = {
    "mlp-small": NETWORKS,
    "mlp-table": NETWORKS,
    "mlp-wide": NETWORKS,
    "kmeans": {"faiss": faiss_kmeans, "intelex": intelex_kmeans},
    "knn-wide": {"faiss": faiss_knn, "intelex": intelex_knn},
    "knn-narrow": {"SciPy": scipy_knn, "intelex": intelex_knn},
    "rbf": {"scikit-learn": sklearn_rbf},
    "grnn": {"PyTorch": torch_grnn},
    "gmdh": {"gmdh": gmdh_mia},
    "ward": {"fastcluster": fastcluster_ward},
    "dbscan": sklearn_clusterer("cluster.DBSCAN", {"eps": "eps", "min_points": "min_samples"}, n_jobs=-1),
    "som": {"NumPy": numpy_som},
    "single": AGGLOMERATIVE,
    "average": AGGLOMERATIVE,
    "divisive": sklearn_clusterer("cluster.BisectingKMeans", {"k": "n_clusters"}, random_state=0),
    "hdbscan": sklearn_clusterer("cluster.HDBSCAN", {"min_cluster_size": "min_cluster_size"}, n_jobs=-1),
    "mixture": sklearn_clusterer(
        "mixture.GaussianMixture", {"k": "n_components", "tolerance": "tol"}, random_state=0
    ),
    **{f"{name}-{size}": peers for name, peers in RECOGNISERS.items() for size in ("small", "large")},
}
