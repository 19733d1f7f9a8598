from django.urls import path

from foundation.uploads.views import upload
from memory import views
from memory.review import views as review

urlpatterns = [
    path("memory/", views.record_list, name="memory"),
    path("memory/add/<str:store>/", views.add_record, name="record-add"),
    path("memory/<int:pk>/", views.record_detail, name="record"),
    path("memory/<int:pk>/supersede/", views.supersede_record, name="record-supersede"),
    path("memory/find/", views.find_record, name="record-find"),
    path("review/", review.review, name="review"),
    path("review/list/", review.review_list, name="review-list"),
    path("import/memory/", upload, {"app": "memory"}, name="memory-import"),
    path("export/memory/", views.export_logs, name="memory-export"),
]
