"""The usual way to serve a scikit-learn model, with a token checked."""

from typing import Any

import numpy as np
from fastapi import FastAPI, HTTPException, Request
from sklearn.neural_network import MLPClassifier

from workloads import friedman

data = friedman(2000, 30, 1)(0, 1)
model = MLPClassifier([64], max_iter=5).fit(data.x, data.y)
names = [f"x{column}" for column in range(30)]
app = FastAPI()


async def predict(request: Request) -> dict[str, Any]:
    if request.headers.get("authorization") != "Bearer peer":
        raise HTTPException(401)
    rows = (await request.json())["rows"]
    probabilities = model.predict_proba(np.array([[row[name] for name in names] for row in rows], np.float32))
    return {"predictions": probabilities.argmax(axis=1).tolist(), "probabilities": probabilities.tolist()}


app.add_api_route("/predict", predict, methods=["POST"], response_model=None)
