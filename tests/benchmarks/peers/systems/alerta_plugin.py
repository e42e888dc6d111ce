"""Runs inside Alerta: posts each new failure to its channel, over a connection that is kept alive."""

import json
import os

import requests
from alerta.plugins import PluginBase

session = requests.Session()
session.trust_env = False


class Webhook(PluginBase):
    def pre_receive(self, alert, **kwargs):
        return alert

    def post_receive(self, alert, **kwargs):
        if alert.severity != "normal" and not alert.repeat:
            url = f"{os.environ['SINK_URL']}/{alert.service[0]}"
            session.post(url, json.dumps(alert.serialize, default=str), timeout=10).raise_for_status()

    def status_change(self, alert, status, text, **kwargs):
        pass
