from django.urls import include, path

urlpatterns = [
    path("", include("agents_memory.api.urls")),
    path("", include("agents_memory.console.urls")),
]

handler400 = "agents_memory.console.errors.bad_request"
handler404 = "agents_memory.console.errors.not_found"
handler500 = "agents_memory.console.errors.server_error"
