"""Seeded Schemathesis requests, given real ids so that they get past the 404s."""

import json
from collections import Counter
from urllib.parse import urlencode

import schemathesis
from django.urls import resolve
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode


def explore(description, rules, ids, send, examples, first_seed=0):
    """Gives each operation's statuses. `rules` hold a valid request for each, and `send` gives a status."""
    schema, answered = schemathesis.openapi.from_dict(description), {}
    for rule in rules:
        address, valid_body = rule.filled(ids)
        template = "/" + resolve(address.partition("?")[0]).route.replace("<int:id>", "{id}")
        if rule.method.lower() in description["paths"].get(template, ()):
            statuses = answered.setdefault(f"{rule.method} {template}", Counter())
            statuses[send(rule.method, address, json.dumps(valid_body))] += 1
            for case in _cases(schema[template][rule.method], examples, first_seed):
                for request in _variants(case, address, valid_body):
                    status = send(rule.method, *request)
                    assert status < 500, f"{rule.method} {request}"
                    statuses[status] += 1
    return answered


def _cases(operation, examples, first_seed):
    cases = []

    @seed(first_seed)
    @settings(max_examples=examples * 2, phases=[Phase.generate])
    @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
    def collect(case):
        cases.append(case)

    collect()
    return cases


def _variants(case, address, valid_body):
    """As generated, with the real id, and each generated field alone in a body that is otherwise valid."""
    query = urlencode(case.query or {}, doseq=True, errors="surrogatepass")
    body = case.body if isinstance(case.body, bytes) else json.dumps(case.body, default=lambda _not_set: None)
    if isinstance(made_up := (case.path_parameters or {}).get("id"), int):
        yield f"{case.path.format(id=made_up)}?{query}", body
    yield f"{address.partition('?')[0]}?{query}", body
    if isinstance(case.body, dict):
        for name, value in case.body.items():
            yield address, json.dumps(valid_body | {name: value})
