from django.urls import path

from distillation import views

urlpatterns = [
    path("distill/", views.distill, name="distill"),
    path("review/dropped/", views.dropped, name="dropped"),
    path("import/sessions/<int:job_id>/requests/", views.upload_requests, name="sessions-requests"),
]
