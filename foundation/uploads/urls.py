from django.urls import path

from foundation.uploads import views

urlpatterns = [path("jobs/<int:job_id>/confirm/", views.confirm_import, name="import-confirm")]
