from django.contrib.auth.views import LogoutView
from django.urls import include, path

from agents_memory.console import (
    activity_chart,
    audit,
    connect,
    conversations,
    erasure,
    facts,
    home,
    imports,
    keys,
    oidc,
    operators,
    pipeline,
    search,
    settings,
    sign_in,
    thread_list,
)

# Threads and people go by row number, so that no browser history keeps an erased id.
agent_pages = [
    path("conversations/news", thread_list.list_news, name="list-news"),
    path("conversations/activity", activity_chart.activity_chart, name="activity"),
    path("conversations/<int:thread_id>/news", conversations.thread_news, name="thread-news"),
    path("conversations/", conversations.conversations, name="conversations"),
    path("conversations/<int:thread_id>/", conversations.conversations, name="conversations"),
    path(
        "conversations/<int:thread_id>/turns/<int:seq>", conversations.whole_turn, name="whole-turn"
    ),
    path(
        "conversations/<int:thread_id>/messages/<int:index>",
        conversations.whole_message,
        name="whole-message",
    ),
    path(
        "conversations/<int:thread_id>/working-memory",
        conversations.download_working_memory,
        name="download",
    ),
    path(
        "conversations/<int:thread_id>/transcript",
        conversations.download_transcript,
        name="transcript-file",
    ),
    path("conversations/<int:thread_id>/erase", erasure.erase, name="erase"),
    path("facts/", facts.facts, name="facts"),
    path("facts/<int:bucket_id>/", facts.facts, name="facts"),
    path("facts/<uuid:fact_id>/", facts.fact, name="fact"),
    path("facts/<uuid:fact_id>/forget", erasure.forget, name="forget"),
    path("facts/<uuid:fact_id>/pin", facts.pin, name="pin"),
    path("people/<int:bucket_id>/", erasure.person, name="person"),
    path("settings/", settings.agent_settings, name="settings"),
    path("search/", search.search_page, name="search"),
    path("receipts/<uuid:receipt_id>", erasure.receipt, name="receipt"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("sign-in", sign_in.sign_in, name="sign-in"),
    path("sign-in/oidc", oidc.begin, name="oidc"),
    path("sign-in/oidc/return", oidc.finish, name="oidc-return"),
    path("password", sign_in.change_password, name="password"),
    path("sign-out", LogoutView.as_view(), name="sign-out"),
    path("setup/<token>", sign_in.setup, name="setup"),
    path("memory/<integration>/", home.home, name="integration"),
    path("memory/<integration>/<agent>/", include(agent_pages)),
    path("new-integration", home.new_integration, name="new-integration"),
    path("manage/<integration>/connect", connect.connect, name="connect"),
    path("manage/<integration>/arrival", connect.arrival, name="arrival"),
    path("manage/<integration>/keys", keys.keys, name="keys"),
    path("manage/<integration>/operators", operators.operators, name="operators"),
    path("manage/<integration>/audit", audit.audit, name="audit"),
    path("manage/<integration>/imports", imports.imports, name="imports"),
    path("manage/<integration>/imports/<int:upload_id>", imports.one_import, name="import"),
    path("pipeline/<integration>/", pipeline.pipeline, name="pipeline"),
    path("pipeline/<integration>/state", pipeline.pipeline_state, name="pipeline-state"),
]
