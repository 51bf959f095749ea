from fastscore.columns.schemas import as_names


def test_a_set_of_names_has_the_same_order_in_every_run():
    assert as_names(set("hgfedcba"), "key") == tuple("abcdefgh")
