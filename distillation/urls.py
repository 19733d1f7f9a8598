from django.urls import path

from distillation import review_views, views

urlpatterns = [
    path("distill/", views.distill, name="distill"),
    path("distill/cues/", views.write_cues, name="distill-cues"),
    path("review/dropped/", review_views.dropped, name="dropped"),
    path("review/skill/", review_views.skill_draft, name="draft-skill"),
    path("distill/orders/", views.standing_orders, name="standing-orders"),
    path("import/sessions/<int:job_id>/requests/", views.upload_requests, name="sessions-requests"),
]
