import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import ndcg_score

from lowdim import ALS, ImplicitALS
from lowdim.quality import ndcg_at_k, precision_at_k, recall_at_k
from tests.interactions import as_frame, stars, train_test


@pytest.mark.parametrize("model", [ALS(random_state=0), ImplicitALS(4, random_state=0)])
@pytest.mark.parametrize("k", [1, 5, 60])
@pytest.mark.parametrize("min_value", [None, 4])
def test_measures_follow_their_definitions(model, k, min_value):
    train, test = train_test(as_frame(stars()))
    strangers = pd.DataFrame({"user": [999, 999, 59], "item": [3, 777, 888], "value": 5.0})
    test = pd.concat([test, strangers, test[:2]])
    model.fit(train)
    precision, recall, ndcg = [], [], []
    means = test.groupby(["user", "item"], as_index=False).value.agg(
        "mean" if isinstance(model, ALS) else "sum"
    )
    for user, rows in means[means.value >= (min_value or 0)].groupby("user"):
        hits = np.isin(model.recommend(user, k)[0], rows.item)
        gains = 1 / np.log2(np.arange(k) + 2)
        precision.append(hits.sum() / k)
        recall.append(hits.sum() / len(rows))
        ndcg.append(hits @ gains / gains[: len(rows)].sum())
    for measure, values in (precision_at_k, precision), (recall_at_k, recall), (ndcg_at_k, ndcg):
        assert measure(model, test, k, min_value=min_value) == pytest.approx(np.mean(values))


def test_ndcg_agrees_with_scikit_learn():
    model, held_out = ImplicitALS(4, random_state=0).fit(stars()), stars(seed=1)
    expected = ndcg_score(held_out.toarray() > 0, model.user_factors_ @ model.item_factors_.T, k=7)
    assert ndcg_at_k(model, held_out, 7, exclude_seen=False) == pytest.approx(expected)
    assert model.score(held_out) == ndcg_at_k(model, held_out)


def test_bad_input_is_refused():
    model = ImplicitALS(2).fit(stars())
    with pytest.raises(ValueError, match="k must be"):
        ndcg_at_k(model, stars(), 0)
    with pytest.raises(ValueError, match="reaches min_value"):
        ndcg_at_k(model, stars(), min_value=6)
    with pytest.raises(ValueError, match="no entries"):
        ndcg_at_k(model, np.zeros((60, 45)))
    with pytest.raises(NotFittedError):
        ndcg_at_k(ALS(), stars())
    with pytest.raises(TypeError, match="ALS or ImplicitALS"):
        ndcg_at_k(stars(), stars())
