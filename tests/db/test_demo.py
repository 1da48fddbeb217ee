from agents_memory.demo import load_demo
from agents_memory.models import Thread, Turn
from tests.jobs import run_pending_jobs


def test_loading_the_demo_again_adds_nothing(site):
    load_demo()
    run_pending_jobs()
    demo = Thread.objects.filter(integration__name__startswith="demo-")
    before = Turn.objects.filter(thread__in=demo).count()
    load_demo()
    assert Turn.objects.filter(thread__in=demo).count() == before > 50
