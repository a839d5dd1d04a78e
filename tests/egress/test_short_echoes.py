from prelude.egress.echoes import Echoes, can_be_masked


def test_a_short_value_is_masked_only_if_it_is_no_word_number_or_hash_and_only_where_it_stands_alone():
    assert [each for each in ("k3x9", "admin", "48213", "a1b2", "k3x") if can_be_masked(each)] == ["k3x9"]
    echoes = Echoes()
    echoes.add(b"k3x9", b"#")
    assert echoes.replace(b'"k3x9" ok3x9 k3x9z') == b'"#" ok3x9 k3x9z'
