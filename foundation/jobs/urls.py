from django.urls import path

from foundation.jobs import views

urlpatterns = [
    path("jobs/", views.job_list, name="jobs"),
    path("jobs/dismiss/", views.dismiss_failures, name="jobs-dismiss"),
    path("jobs/<int:job_id>/", views.job_detail, name="job"),
    path("jobs/<int:job_id>/cancel/", views.cancel_job, name="job-cancel"),
]
