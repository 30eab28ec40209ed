import json
import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from embryonode.sdk.hosting.values import Decoder, Encoder
from embryonode.sdk.hosting.wire import BrokenWireError, Message, Wire

_NUMBERS = arrays.arrays(
    arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes(),
    arrays.array_shapes(min_dims=0, min_side=0),
)
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


def crossed(value):
    sent = Message()
    text = json.dumps(Encoder(sent, lambda *_: None, lambda _: None).encode(value))
    return Decoder(sent, None).decode(json.loads(text))


@given(_VALUES)
def test_plain_values_cross_unchanged(value):
    assert repr(crossed(value)) == repr(value)


@given(st.lists(_NUMBERS, max_size=3))
def test_arrays_cross_unchanged_whatever_their_layout(given_arrays):
    turned = [array.T for array in given_arrays]
    for before, after in zip(turned, crossed(turned), strict=True):
        np.testing.assert_array_equal(after, before, strict=True)


def test_bytes_are_never_read_as_objects():
    with pytest.raises(TypeError, match="plain numbers"):
        Decoder(Message(arrays=bytearray(8)), None).decode(["array", "|O", [1], 0])


@given(st.binary(max_size=40))
def test_noise_breaks_the_wire_and_nothing_else(noise):
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            theirs.sendall(noise)
        with pytest.raises(BrokenWireError):
            Wire(ours, takes_files=False).receive()
